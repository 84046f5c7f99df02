# Deploys to the current context of your kubeconfig, and needs `helm` on PATH.
# First run `cairn stack init dev` and `cairn config set --secret password`.
name: kubernetes-yaml
description: A small shop on Kubernetes, in YAML.
runtime: yaml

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

resources:
  shop:
    type: kubernetes:core/v1:Namespace
    properties:
      metadata:
        name: ${namespace}

  # These two have generated names, so new data makes a new object and the Deployment rolls.
  settings:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata:
        namespace: ${shop.metadata.name}
      data:
        GREETING: ${greeting}
  credentials:
    type: kubernetes:core/v1:Secret
    properties:
      metadata:
        namespace: ${shop.metadata.name}
      stringData:
        PASSWORD: ${password}

  # A Job's template cannot change, so a new command replaces the Job.
  migrate:
    type: kubernetes:batch/v1:Job
    properties:
      metadata:
        namespace: ${shop.metadata.name}
        name: migrate
      spec:
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: migrate
                image: busybox:1.37
                args: [sh, -c, "${migration}"]

  web:
    type: kubernetes:apps/v1:Deployment
    properties:
      metadata:
        namespace: ${shop.metadata.name}
        name: web
        labels: {tier: front}
      spec:
        replicas: 2
        progressDeadlineSeconds: ${deadline}
        selector:
          matchLabels: {app: web}
        template:
          metadata:
            labels: {app: web}
          spec:
            containers:
              - name: web
                image: ${image}
                envFrom:
                  - configMapRef:
                      name: ${settings.metadata.name}
                  - secretRef:
                      name: ${credentials.metadata.name}
    options:
      dependsOn:
        - ${migrate}

  offers:
    type: kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition
    properties:
      metadata:
        name: offers.shop.example.com
      spec:
        group: shop.example.com
        scope: Namespaced
        names: {kind: Offer, plural: offers}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec:
                    type: object
                    properties:
                      percent: {type: integer}

  sale:
    type: kubernetes:shop.example.com/v1:Offer
    properties:
      apiVersion: shop.example.com/v1
      kind: Offer
      metadata:
        namespace: ${shop.metadata.name}
        name: sale
      spec: {percent: 20}
    options:
      dependsOn:
        - ${offers}

  cache:
    type: kubernetes:helm.sh/v4:Chart
    properties:
      chart: ../kubernetes-chart
      namespace: ${shop.metadata.name}
      values: {memory: 128mb}

outputs:
  settingsName: ${settings.metadata.name}
  credentialsName: ${credentials.metadata.name}
  available: ${web.status.availableReplicas}
  offer: ${sale.id}
