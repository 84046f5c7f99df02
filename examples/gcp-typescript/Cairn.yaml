providers:
  gcp:
    terraform: hashicorp/google
