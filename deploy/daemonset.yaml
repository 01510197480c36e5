# Collects a report on every node once an hour, into each pod's log. To read them:
#   kubectl logs -l app=gpucaps --prefix --tail 1 --max-log-requests 50 | gpucaps fleet -
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpucaps
spec:
  selector:
    matchLabels:
      app: gpucaps
  template:
    metadata:
      labels:
        app: gpucaps
    spec:
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: gpucaps
          # Any image with glibc and a shell. The binary is the node's own copy.
          image: debian:stable-slim
          command: [sh, -c]
          args:
            - while true; do /gpucaps collect --sysroot /host --host-name "$NODE_NAME"; sleep 3600; done
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # NVIDIA's container runtime then shows every GPU, and none is taken from the scheduler.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility
          volumeMounts:
            - { name: binary, mountPath: /gpucaps, readOnly: true }
            - { name: sys, mountPath: /host/sys, readOnly: true }
            - { name: proc, mountPath: /host/proc, readOnly: true }
            - { name: os-release, mountPath: /host/etc/os-release, readOnly: true }
      volumes:
        - { name: binary, hostPath: { path: /usr/local/bin/gpucaps, type: File } }
        - { name: sys, hostPath: { path: /sys } }
        - { name: proc, hostPath: { path: /proc } }
        - { name: os-release, hostPath: { path: /etc/os-release, type: File } }
