providers:
  openstack:
    terraform: terraform-provider-openstack/openstack
