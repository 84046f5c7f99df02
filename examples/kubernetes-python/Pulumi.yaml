# Deploys to the current context of your kubeconfig, and needs `helm` on PATH.
# First run `cairn install`, `cairn stack init dev` and `cairn config set --secret password`.
name: kubernetes-python
description: A small shop on Kubernetes, in Python.
runtime:
  name: python
  options: {virtualenv: venv}

config:
  namespace: shop
  greeting: Hello
  image: nginx:1.28
  migration: echo version 1
  # Seconds without progress after which a rollout has failed.
  deadline: 600
  password:
    type: string
    secret: true
