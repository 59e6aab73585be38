//! The seal: Landlock for files, seccomp for everything else, and rlimits. Also what a supervisor asks of Linux.
//!
//! Both layers are needed. Landlock leaves sockets, `fork` and signals open, and seccomp must let the
//! loader call `execve` and `openat`.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// What the loader, the allocator, stdio and unwinding need.
const ALLOWED_CALLS: &[libc::c_long] = &[
    libc::SYS_brk,
    libc::SYS_clock_gettime,
    libc::SYS_close,
    libc::SYS_execve,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_fstat,
    libc::SYS_futex,
    libc::SYS_getrandom,
    libc::SYS_gettid,
    libc::SYS_madvise,
    #[cfg(target_pointer_width = "64")]
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    #[cfg(target_pointer_width = "64")]
    libc::SYS_newfstatat,
    libc::SYS_ppoll,
    libc::SYS_pread64,
    libc::SYS_read,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_set_robust_list,
    libc::SYS_set_tid_address,
    libc::SYS_sigaltstack,
    libc::SYS_write,
    libc::SYS_writev,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_arch_prctl,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_poll,
];

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM as u32);

static SEAL: LazyLock<Option<BpfProgram>> = LazyLock::new(|| {
    // Before Linux 6.2, Landlock lets a file be emptied by opening it for reading.
    let changing = libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC;
    let open = (libc::SYS_openat, argument(2, SeccompCmpOp::MaskedEq(changing as u64), 0)?);
    filter(ALLOWED_CALLS.iter().map(|call| (*call, Vec::new())).chain([open]).collect(), REFUSE, SeccompAction::Allow)
});

type Rules = BTreeMap<libc::c_long, Vec<SeccompRule>>;

fn argument(index: u8, comparison: SeccompCmpOp, value: u64) -> Option<Vec<SeccompRule>> {
    let condition = SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value).ok()?;
    Some(vec![SeccompRule::new(vec![condition]).ok()?])
}

#[allow(clippy::useless_conversion, reason = "a long has 32 bits on some machines")]
fn filter(rules: Rules, otherwise: SeccompAction, on_a_match: SeccompAction) -> Option<BpfProgram> {
    let rules = rules.into_iter().map(|(call, rules)| (call.into(), rules)).collect();
    SeccompFilter::new(rules, otherwise, on_a_match, std::env::consts::ARCH.try_into().ok()?).ok()?.try_into().ok()
}

/// The loader and the C libraries: a provider is linked against the same ones as the harness.
static SYSTEM_LIBRARIES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let mapped = maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).filter(|path| path.contains(".so"));
    let mut libraries: Vec<_> = mapped.chain(["/etc/ld.so.cache"]).map(PathBuf::from).collect();
    libraries.dedup();
    libraries
});

/// Leaves a program no files, network, threads or child processes. Its path must be absolute.
///
/// Each layer that this kernel has is applied, and a probe tells whether that was enough.
pub fn seal(command: &mut Command, memory_bytes: u64) {
    // Built here, as the child may not allocate.
    let (mut files, calls) = (file_rules(Path::new(command.get_program())).ok(), SEAL.as_ref());
    let enter = move || {
        let _probed = files.take().map(RulesetCreated::restrict_self);
        for (resource, most) in [(libc::RLIMIT_AS, memory_bytes), (libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, 0)] {
            super::unix::set_limit(resource as _, most);
        }
        die_with_parent();
        let _probed = calls.map(|calls| seccompiler::apply_filter(calls));
        Ok(())
    };
    // SAFETY: `enter` makes only system calls.
    unsafe { command.pre_exec(enter) };
}

fn file_rules(program: &Path) -> Result<RulesetCreated, RulesetError> {
    let load: BitFlags<AccessFs> = AccessFs::ReadFile | AccessFs::Execute;
    let loaded = SYSTEM_LIBRARIES.iter().map(PathBuf::as_path).chain([program]);
    Ruleset::default().handle_access(AccessFs::from_all(ABI::V3))?.create()?.add_rules(path_beneath_rules(loaded, load))
}

pub fn die_with_parent() {
    // SAFETY: no pointers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
}

/// Orphans become its children, and none of them can trace it.
pub fn become_supervisor(is_confined: bool) {
    // SAFETY: no pointers.
    unsafe { (libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1), libc::prctl(libc::PR_SET_DUMPABLE, 0)) };
    // No namespace holds the person's keyring, or a socket to the host of a virtual machine.
    let calls = [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
    let vsock = argument(0, SeccompCmpOp::Eq, libc::AF_VSOCK as u64).map(|rules| (libc::SYS_socket, rules));
    let rules = calls.into_iter().map(|call| (call, Vec::new())).chain(vsock).collect();
    if let Some(calls) = filter(rules, SeccompAction::Allow, REFUSE).filter(|_| is_confined) {
        let _no_seccomp = seccompiler::apply_filter(&calls);
    }
}

/// How long each thread of a process and of its descendants has been ready to run with no core free, by its id.
pub fn core_waits(process: u32) -> std::collections::BTreeMap<u32, std::time::Duration> {
    let (mut waits, mut open) = (std::collections::BTreeMap::new(), vec![process]);
    while let Some(process) = open.pop() {
        for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let read = |name| std::fs::read_to_string(thread.path().join(name)).unwrap_or_default();
            let id = thread.file_name().to_str().and_then(|id| id.parse::<u32>().ok());
            let waited = read("schedstat").split(' ').nth(1).and_then(|nanos| nanos.parse().ok());
            waits.extend(id.zip(waited.map(std::time::Duration::from_nanos)));
            open.extend(read("children").split(' ').filter_map(|child| child.parse::<u32>().ok()));
        }
    }
    waits
}

pub fn children() -> Vec<libc::pid_t> {
    let own = std::process::id().to_string();
    let is_a_child = |id: &libc::pid_t| {
        let stat = std::fs::read(format!("/proc/{id}/stat")).unwrap_or_default();
        String::from_utf8_lossy(&stat).rsplit(") ").next().and_then(|rest| rest.split(' ').nth(1)) == Some(&own)
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_a_child).collect()
}
