"""MOTChallenge and KITTI files and folders."""
