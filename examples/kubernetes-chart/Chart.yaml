apiVersion: v2
name: cache
description: The local chart that the Kubernetes examples install.
version: 0.1.0
