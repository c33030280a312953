{{- $name := .Release.Name }}
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: {{ $name }}
  labels: {capi.stackhpc.com/cluster: {{ $name }}}
  annotations: {sandbox/cni: {{ .Values.addons.cni.type }}}
spec:
  clusterNetwork: {serviceDomain: cluster.local}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata:
  name: {{ $name }}
  labels: {{ include "labels" (dict "cluster" $name "part" "cluster") }}
spec:
  identityRef: {name: {{ .Values.cloudCredentialsSecretName }}, cloudName: openstack}
  externalNetwork: {id: {{ quote .Values.clusterNetworking.externalNetworkId }}}
  apiServerLoadBalancer: {enabled: {{ .Values.apiServer.enableLoadBalancer }}}
  managedSubnets:
    - cidr: {{ .Values.clusterNetworking.internalNetwork.nodeCidr }}
      dnsNameservers: {{ toJson (.Values.clusterNetworking.dnsNameservers | default list) }}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: {{ $name }}-control-plane
  labels: {{ include "labels" (dict "cluster" $name "part" "control-plane") }}
spec:
  replicas: {{ .Values.controlPlane.machineCount }}
  version: v{{ .Values.kubernetesVersion }}
