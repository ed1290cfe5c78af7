"""MTI-Net: several dense tasks that inform each other at every scale."""
