// Node runs this just before it writes the start-up snapshot. The pid would make each image's bytes differ, and Node sets it
// again whenever it starts.
Reflect.deleteProperty(process, "pid");
