# Collects one report on every GPU node, into its pod's log. `replace --force` starts new pods, and so new reports:
#
#   kubectl replace --force -f deploy/daemonset.yaml
#   kubectl rollout status daemonset/gpucaps --timeout 5m
#   nodes=$(kubectl get nodes -l nvidia.com/gpu.present=true -o jsonpath='{.items[*].metadata.name}')
#   kubectl logs -l app=gpucaps --prefix --tail=-1 --ignore-errors 2>&1 | gpucaps fleet - --expect "$nodes"
#   kubectl delete -f deploy/daemonset.yaml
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
      # Since GPU Operator 25.10, only this runtime heeds NVIDIA_VISIBLE_DEVICES.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - operator: Exists
          effect: NoSchedule
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: gpucaps
          # Any image with glibc and a shell. The binary is the node's own copy.
          image: debian:stable-slim
          command: [sh, -c]
          args:
            - |
              # With --sysroot the report is of the node, so that a GPU which a driver misses is a fault, and not one
              # that another pod was given. The container's /sys and /proc are the node's; its /dev is what drivers open.
              ln -sf /sys /proc /dev /host/
              # The image has no OpenCL loader. The kubelet would put a line of stderr between the pieces of a long line.
              /gpucaps collect --sysroot /host --skip opencl --host-name "$NODE_NAME" 2>&1 || echo "exit code $?"
              # One report only: `kubectl logs` cannot pick the last of several, and a rotated log starts empty.
              touch /tmp/collected
              exec sleep infinity
          readinessProbe:
            exec:
              command: [test, -e, /tmp/collected]
            periodSeconds: 5
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Shows every GPU, and takes none from the scheduler.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility
          volumeMounts:
            - { name: binary, mountPath: /gpucaps, readOnly: true }
            - { name: os-release, mountPath: /host/etc/os-release, readOnly: true }
      volumes:
        - { name: binary, hostPath: { path: /usr/local/bin/gpucaps, type: File } }
        - { name: os-release, hostPath: { path: /etc/os-release, type: File } }
