{{- define "labels" -}}
{cluster.x-k8s.io/cluster-name: {{ .cluster }}, capi.stackhpc.com/cluster: {{ .cluster }}, capi.stackhpc.com/component: {{ .part }}
{{- with .group }}, capi.stackhpc.com/node-group: {{ quote . }}{{ end }}}
{{- end }}
