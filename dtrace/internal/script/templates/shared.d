{{/* Clauses that several probes need. D has no functions and no loops. */}}

{{define "forget"}}
{{.}}
/self->in_call/
{
	self->in_call = 0;
	self->fd = 0;
	self->user_path = 0;
	self->user_data = 0;
	self->first = 0;
	self->second = 0;
}
{{end}}

{{define "cached arguments" -}}
	this->argc = 0;
	this->size = this_proc->p_args != NULL ? this_proc->p_args->ar_length : 0;
	this->strings = (uint64_t)this_proc->p_args + offsetof(struct pargs, ar_args);
{{- end}}

{{/* A window is up to 1,000 bytes of an exec's environment. The argument is how many bytes of it follow the window. The first variable has a NUL before it too. */}}
{{define "has window" -}}
this->tell && self->exec_args && (uint64_t)this->image->endp - this->strings - this->size > {{.}}
{{- end}}

{{define "window" -}}
	this->left = (uint64_t)this->image->endp - this->strings - this->size + 1 - {{.}};
	this->left = this->left < 1000 ? this->left : 1000;
	this->from = (uint64_t)this->image->endp - {{.}} - this->left;
{{- end}}

{{/* Sets this->tell for what may be an agent. The decoder applies the selectors exactly. */}}
{{define "select"}}
{{- if .Everyone}}
{{.Probes}}
/!followed[pid] && pid != $pid/
{
	this->tell = 1;
}
{{end}}
{{- range .PIDs}}
{{$.Probes}}
/!followed[pid] && pid != $pid && progenyof({{.}})/
{
	this->tell = 1;
}
{{end}}
{{- if .Names}}
{{.Probes}}
{
	this->interpreted = !followed[pid] && this->size > 0 && (
	{{- range $i, $stem := interpreters}}{{if $i}} ||{{end}}
	    index(execname, {{quote $stem}}) == 0{{end}});
}
{{end}}
{{- range .Names}}
{{$.Probes}}
/!followed[pid] && (execname == {{quote (command .)}} ||
    (self->exec_path && basename(stringof((char *)self->exec_path)) == {{quote .}}) ||
    (this->interpreted && index(memstr((void *)this->strings, 31, this->size < 1000 ? this->size : 1000), {{quote .}}) >= 0))/
{
	this->tell = 1;
}
{{end}}
{{- end}}

{{/* memstr writes byte 31 for each NUL, and drops the last byte that it is given. */}}
{{define "arguments"}}
{{- range offsets argsChunkSize argsLimit}}
{{$}}
/this->tell && this->size > {{.}}/
{
	this->left = this->size - {{.}};
	printf("args\t%d\t%d\t%d\tcount=%d\tsize=%d\toffset=%d\ttext=%S\n", timestamp, pid, tid, this->argc, this->size, {{.}},
	    memstr((void *)(this->strings + {{.}}), 31, this->left > {{argsChunkSize}} ? {{argsChunkSize}} + 1 : this->left));
}
{{end}}
{{- end}}

{{/* Prints the path of this->vp. */}}
{{define "walk"}}
/*
 * Climb the name cache to the mount's root (VV_ROOT, 1). A folder's own entry
 * is v_cache_dd, unless that is the one for ".." (NCF_ISDOTDOT, 2).
 */
{{.Probes}}
{
	this->depth = 0;
}
{{range maxWalkDepth}}
{{$.Probes}}
/this->vp != NULL && !(this->vp->v_vflag & 1)/
{
	this->entry = this->vp->v_cache_dd;
	this->entry = this->entry != NULL && !(this->entry->nc_flag & 2) ? this->entry : this->vp->v_cache_dst.tqh_first;
	this->vp = this->entry != NULL ? this->entry->nc_dvp : NULL;
	printf("name\t%d\t%d\t%d\twalk=%d\tdepth=%d\ttext=%S\n", timestamp, pid, tid, {{$.Walk}}, this->depth,
	    this->entry != NULL ? substr(stringof(this->entry->nc_name), 0, this->entry->nc_nlen) : "");
	this->depth++;
}
{{end}}
{{.Probes}}
/this->vp != NULL && (this->vp->v_vflag & 1) && this->vp->v_mount != NULL/
{
	printf("mount\t%d\t%d\t%d\twalk=%d\tdepth=%d\ttext=%S\n", timestamp, pid, tid, {{.Walk}}, this->depth,
	    stringof(this->vp->v_mount->mnt_stat.f_mntonname));
}
{{end}}

{{/* If this->tell, prints the file that self->fd and self->user_path name. */}}
{{define "file"}}
{{.Probes}}
{
	this->relative = this->tell;
	this->vp = NULL;
}

/* copyin can't page memory in, so it waits until the kernel has read the path. 14 is EFAULT, and 47 a slash. */
{{.Probes}}
/this->tell && self->user_path && errno != 14/
{
	this->relative = 0;
	printf("path\t%d\t%d\t%d\ttext=%S\n", timestamp, pid, tid, copyinstr(self->user_path));
	this->relative = *(char *)copyin(self->user_path, 1) != 47;
}
{{if .Has "paths"}}
/* -100 is AT_FDCWD. Only vnodes (1) and FIFOs (4) have a path. */
{{.Probes}}
/this->relative/
{
	this->fp = {{file "self->fd"}};
	this->vp = this->fp != NULL && (this->fp->f_type == 1 || this->fp->f_type == 4) ? this->fp->f_vnode : NULL;
	this->vp = self->fd == -100 ? this_proc->p_pd->pd_pwd.__ptr->pwd_cdir : this->vp;
}
{{template "walk" (walkOf .Probes baseWalk)}}
{{- end}}
{{- end}}
