"""Ray Serve deployments behind one HTTP ingress."""
