"""The names of the built-in trackers, and where each is defined."""

BUILT_IN = {
    "sort": "trackproof.trackers.sort:Sort",
    "bytetrack": "trackproof.trackers.bytetrack:ByteTrack",
    "botsort": "trackproof.trackers.botsort:BotSort",
    "deepsort": "trackproof.trackers.deepsort:DeepSort",
    "ab3dmot": "trackproof.trackers.ab3dmot:AB3DMOT",
    "kinematic": "trackproof.trackers.kinematic:Kinematic",
}
