"""What every tracker should satisfy, each as a plain function of one trial."""
