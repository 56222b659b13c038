// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Paths, read from the kernel's own structures while they still exist.
#pragma once
#include "descriptor.h"
#include "draft.h"

enum { MAX_PATH_STEPS = 128 };

static __always_inline struct mount *real_mount(struct vfsmount *mnt)
{
	return (void *)mnt - bpf_core_field_offset(((struct mount *)0)->mnt);
}

// append_walk writes the names from dentry up to the current task's root, and returns their size.
GLOBAL int append_walk(u32 drafter, u64 leaf, u64 leaf_mount)
{
	struct fs_struct *fs = BPF_CORE_READ(current, fs);
	struct dentry *root = BPF_CORE_READ(fs, root.dentry), *dentry = (void *)leaf;
	struct mount *root_mount = real_mount(BPF_CORE_READ(fs, root.mnt)), *mount = real_mount((void *)leaf_mount);
	struct draft *draft = draft_of(drafter);
	u32 start;

	if (!draft)
		return 0;
	start = draft->size;
	for (int step = 0; step < MAX_PATH_STEPS && draft->size - start < PATH_MAX; step++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (dentry == root && mount == root_mount)
			return draft->size - start;
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *above = BPF_CORE_READ(mount, mnt_parent);

			if (above == mount)
				return draft->size - start;
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = above;
			continue;
		}
		grow(draft, bpf_probe_read_kernel_str(draft_end(draft), NAME_MAX + 1, BPF_CORE_READ(dentry, d_name.name)));
		if (parent == dentry) // in no directory, like a memfd
			return draft->size - start;
		dentry = parent;
	}
	draft->truncated = true;
	return draft->size - start;
}

static __always_inline u32 append_file(u32 drafter, struct file *file)
{
	if (!file)
		return 0;
	return append_walk(drafter, (u64)BPF_CORE_READ(file, f_path.dentry), (u64)BPF_CORE_READ(file, f_path.mnt));
}

static __always_inline u32 append_directory(u32 drafter, s32 fd)
{
	struct fs_struct *fs = BPF_CORE_READ(current, fs);

	if (fd != AT_FDCWD)
		return append_file(drafter, file_at(fd));
	return append_walk(drafter, (u64)BPF_CORE_READ(fs, pwd.dentry), (u64)BPF_CORE_READ(fs, pwd.mnt));
}

// named_fd is N for "/proc/self/fd/N", by which libc reaches a file that it has open; otherwise -1.
static __always_inline s32 named_fd(const u8 *name)
{
	static const char prefix[] = "/proc/self/fd/";
	enum { FIRST = sizeof(prefix) - 1, MAX_DIGITS = 7 };
	s32 fd = 0;

	for (int i = 0; i < FIRST; i++)
		if (name[i] != prefix[i])
			return -1;
	for (int i = FIRST; i <= FIRST + MAX_DIGITS; i++) {
		if (!name[i])
			return i > FIRST ? fd : -1;
		if (name[i] < '0' || name[i] > '9')
			return -1;
		fd = fd * 10 + name[i] - '0';
	}
	return -1;
}

// append_name writes a name from user memory and returns its size: 0 if it is
// absent or empty, which means the descriptor itself, and -1-N for named_fd N.
GLOBAL int append_name(u64 name)
{
	struct draft *draft = draft_of(BY_CALL);
	u8 *text;
	long size;
	s32 fd;

	if (!draft || !name)
		return 0;
	text = draft_end(draft);
	size = bpf_probe_read_user_str(text, PATH_MAX + 1, (void *)name);
	if (size == 1)
		return 0;
	if (size > PATH_MAX)
		draft->truncated = true;
	fd = size > 0 ? named_fd(text) : -1;
	return fd >= 0 ? -1 - fd : grow(draft, size);
}

// append_path writes the file that a system call meant by a descriptor and a name.
static __always_inline void append_path(struct draft *draft, struct path_sizes *sizes, s32 fd, u64 name)
{
	u8 *text = draft_end(draft);
	int size = append_name(name);

	if (size < 0) {
		fd = -1 - size;
		size = 0;
	}
	sizes->name = size;
	if (!size || text[0] != '/')
		sizes->directory = append_directory(BY_CALL, fd);
}

// path_scope is equal for processes to which equal paths mean the same file.
static __always_inline u64 path_scope(void)
{
	struct task_struct *task = current;
	struct dentry *root = BPF_CORE_READ(task, fs, root.dentry);
	u64 scope = (u64)BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum) << 32;

	if (root != BPF_CORE_READ(task, fs, root.mnt, mnt_root))
		scope |= (u32)BPF_CORE_READ(root, d_inode, i_ino);
	return scope;
}
