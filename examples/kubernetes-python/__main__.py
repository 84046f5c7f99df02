import pulumi
from pulumi_kubernetes.apiextensions import CustomResource
from pulumi_kubernetes.apiextensions.v1 import CustomResourceDefinition
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.batch.v1 import Job
from pulumi_kubernetes.core.v1 import ConfigMap, Namespace, Secret
from pulumi_kubernetes.helm.v4 import Chart

config = pulumi.Config()

namespace = Namespace("shop", metadata={"name": config.require("namespace")}).metadata.name

# These two have generated names, so new data makes a new object and the Deployment rolls.
settings = ConfigMap(
    "settings",
    metadata={"namespace": namespace},
    data={"GREETING": config.require("greeting")},
)
credentials = Secret(
    "credentials",
    metadata={"namespace": namespace},
    string_data={"PASSWORD": config.require_secret("password")},
)

# A Job's template cannot change, so a new command replaces the Job.
migrate = Job(
    "migrate",
    metadata={"namespace": namespace, "name": "migrate"},
    spec={
        "template": {
            "spec": {
                "restart_policy": "Never",
                "containers": [
                    {
                        "name": "migrate",
                        "image": "busybox:1.37",
                        "args": ["sh", "-c", config.require("migration")],
                    }
                ],
            }
        }
    },
)

web = Deployment(
    "web",
    metadata={"namespace": namespace, "name": "web", "labels": {"tier": "front"}},
    spec={
        "replicas": 2,
        "progress_deadline_seconds": config.require_int("deadline"),
        "selector": {"match_labels": {"app": "web"}},
        "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {
                "containers": [
                    {
                        "name": "web",
                        "image": config.require("image"),
                        "env_from": [
                            {"config_map_ref": {"name": settings.metadata.name}},
                            {"secret_ref": {"name": credentials.metadata.name}},
                        ],
                    }
                ]
            },
        },
    },
    opts=pulumi.ResourceOptions(depends_on=[migrate]),
)

offers = CustomResourceDefinition(
    "offers",
    metadata={"name": "offers.shop.example.com"},
    spec={
        "group": "shop.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Offer", "plural": "offers"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "open_apiv3_schema": {
                        "type": "object",
                        "properties": {
                            "spec": {
                                "type": "object",
                                "properties": {"percent": {"type": "integer"}},
                            }
                        },
                    }
                },
            }
        ],
    },
)

sale = CustomResource(
    "sale",
    api_version="shop.example.com/v1",
    kind="Offer",
    metadata={"namespace": namespace, "name": "sale"},
    spec={"percent": 20},
    opts=pulumi.ResourceOptions(depends_on=[offers]),
)

Chart("cache", chart="../kubernetes-chart", namespace=namespace, values={"memory": "128mb"})

pulumi.export("settingsName", settings.metadata.name)
pulumi.export("credentialsName", credentials.metadata.name)
pulumi.export("available", web.status.available_replicas)
pulumi.export("offer", sale.id)
