"""``bench kitti``: a study of ``ab3dmot`` on KITTI, by every measure."""
