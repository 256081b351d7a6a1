# The image's configuration. To use your own, mount it over /etc/penstock/penstock.yaml.
listen: 0.0.0.0:8085    # a container's loopback is out of everyone's reach
waive: [tls]            # set `tls` instead before the port is published beyond this machine
data_dir: /var/lib/penstock

auth:
  principals:
    - name: user:admin@penstock.example
      token: "${PENSTOCK_TOKEN}"    # it will not start without one
      grants: [{project: "*", roles: [roles/pubsub.admin]}]
