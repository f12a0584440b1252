# Three processors for a Collector that runs scale-out.yaml in the same namespace.
# Set the image (see Dockerfile) and the next hop.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentotel
spec:
  replicas: 3
  selector:
    matchLabels: {app: agentotel}
  template:
    metadata:
      labels: {app: agentotel}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: processor
          image: agentotel
          args: [--forward, "grpc://tempo:4317", --metrics-interval, "0"]
          env:
            # Relies on the policy below. Otherwise mount --tls-cert and --tls-key, and set a token.
            - {name: AGENTOTEL_COLLECT_INSECURE, value: "true"}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          readinessProbe:
            httpGet: {path: /healthz, port: otlp-http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: otlp-http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 2Gi}  # One processor uses one core.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
---
# Headless, so that the Collector sees each pod. A cluster IP would split runs between pods.
apiVersion: v1
kind: Service
metadata:
  name: agentotel
  labels: {app: agentotel}
spec:
  clusterIP: None
  selector: {app: agentotel}
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
---
# Give your Collector and Prometheus pods this label, in whichever namespace they are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agentotel
spec:
  podSelector:
    matchLabels: {app: agentotel}
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {agentotel-client: "true"}
