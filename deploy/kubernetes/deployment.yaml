apiVersion: apps/v1
kind: Deployment
metadata:
  name: echo-warehouse
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: echo-warehouse}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo-warehouse}
    spec:
      # After SIGTERM, pages in flight get up to 20 seconds to settle.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: echo-warehouse
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - secretRef: {name: echo-warehouse}
          # It listens once its migrations are applied.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 8
          # Not /healthz: that fails while Postgres is away, which no restart mends.
          livenessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Nothing is mounted at /files, so publishing to disk fails until a volume that lasts is.
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: google, mountPath: /google, readOnly: true}
      volumes:
        - name: scratch
          emptyDir: {}
        - name: google
          secret: {secretName: echo-warehouse-google, optional: true, defaultMode: 0440}
