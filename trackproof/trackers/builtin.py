"""The names of the built-in trackers, and where each is defined."""

ONLINE = {
    "sort": "trackproof.trackers.sort:Sort",
    "bytetrack": "trackproof.trackers.bytetrack:ByteTrack",
    "botsort": "trackproof.trackers.botsort:BotSort",
    "deepsort": "trackproof.trackers.deepsort:DeepSort",
    "ab3dmot": "trackproof.trackers.ab3dmot:AB3DMOT",
    "kinematic": "trackproof.trackers.kinematic:Kinematic",
}
HINDSIGHT = "hindsight"
BUILT_IN = ONLINE | {HINDSIGHT: "trackproof.trackers.hindsight.tracker:Hindsight"}
