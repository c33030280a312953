{{- range .Values.nodeGroups }}
{{- if not (regexMatch "^[a-z][a-z0-9-]+[a-z0-9]$" .name) }}
{{- fail (printf "Node group name must be at least three characters long, and start with a letter: %s" .name) }}
{{- end }}
{{- $name := printf "%s-%s" $.Release.Name .name | trunc 63 | trimSuffix "-" }}
{{- $labels := include "labels" (dict "cluster" $.Release.Name "part" "worker" "group" .name) }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  template:
    spec:
      flavor: {{ quote .machineFlavor }}
      image: {id: {{ quote $.Values.machineImageId }}}
      {{- with dig "machineRootVolume" "diskSize" 0 $.Values.nodeGroupDefaults }}
      rootVolume: {sizeGiB: {{ . }}}
      {{- end }}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
  {{- if .autoscale }}
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: {{ quote .machineCountMin }}
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: {{ quote .machineCountMax }}
  {{- end }}
spec:
  clusterName: {{ $.Release.Name }}
  {{- if not .autoscale }}
  replicas: {{ .machineCount }}
  {{- end }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      clusterName: {{ $.Release.Name }}
      version: v{{ $.Values.kubernetesVersion }}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, name: {{ $name }}}
{{- end }}
