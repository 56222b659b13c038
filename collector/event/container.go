package event

// Container is where a process runs. What is not known is empty, and on the host itself all is.
type Container struct {
	// A source gives the ids.
	ID, PodUID string
	// The names are those of Kubernetes.
	Namespace, Pod, Name string
}
