//! The sandbox: Landlock for files, seccomp for everything else, and rlimits.
//!
//! Both layers are needed. Landlock leaves sockets, `fork` and signals open, and seccomp must let the
//! loader call `execve` and `openat`.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::Policy;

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
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_newfstatat,
    libc::SYS_openat,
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

static FILTER: LazyLock<Option<BpfProgram>> = LazyLock::new(|| {
    let rules = ALLOWED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into().ok()?);
    filter.ok()?.try_into().ok()
});

/// The loader and the C libraries: a provider is linked against the same ones as the harness.
static SYSTEM_LIBRARIES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let mapped = maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).filter(|path| path.contains(".so"));
    let mut libraries: Vec<_> = mapped.chain(["/etc/ld.so.cache"]).map(PathBuf::from).collect();
    libraries.dedup();
    libraries
});

static GAP: LazyLock<Option<String>> = LazyLock::new(|| {
    let landlock = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if landlock.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_err() {
        return Some("this kernel has no Landlock (Linux 5.13 or later, with it enabled)".into());
    }
    FILTER.is_none().then(|| format!("there is no seccomp filter for {}", std::env::consts::ARCH))
});

/// Why this machine has no sandbox, if it has none.
pub fn sandbox_gap() -> Option<String> {
    GAP.clone()
}

/// Makes `command` start under `policy`. The rules are built here, as the child may not allocate.
pub fn confine(command: &mut Command, policy: Policy) -> io::Result<()> {
    if GAP.is_some() {
        return Ok(());
    }
    let mut files = Some(file_rules(Path::new(command.get_program()), policy).map_err(io::Error::other)?);
    let (filter, memory) = match policy {
        Policy::Sealed { memory_bytes } => (FILTER.as_ref(), (libc::RLIMIT_AS, memory_bytes)),
        // Node reserves far more address space than it ever writes to.
        Policy::Scratch { memory_bytes, .. } => (None, (libc::RLIMIT_DATA, memory_bytes)),
    };
    let enter = move || {
        let refused = || io::Error::from(io::ErrorKind::PermissionDenied);
        // SAFETY: the pointer is to a live value. It fails only where a lower limit already holds.
        let limit =
            |(resource, most)| unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        files.take().ok_or_else(refused)?.restrict_self().map_err(|_| refused())?;
        limit(memory);
        limit((libc::RLIMIT_CORE, 0));
        let Some(filter) = filter else { return Ok(()) };
        limit((libc::RLIMIT_FSIZE, 0));
        // SAFETY: no pointers. A provider in an endless loop would otherwise outlive a killed harness.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        seccompiler::apply_filter(filter).map_err(|_| refused())
    };
    // SAFETY: `enter` makes only system calls.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

fn file_rules(program: &Path, policy: Policy) -> Result<RulesetCreated, RulesetError> {
    match policy {
        Policy::Sealed { .. } => {
            let load: BitFlags<AccessFs> = AccessFs::ReadFile | AccessFs::Execute;
            let loaded = SYSTEM_LIBRARIES.iter().map(PathBuf::as_path).chain([program]);
            Ruleset::default()
                .handle_access(AccessFs::from_all(ABI::V3))?
                .create()?
                .add_rules(path_beneath_rules(loaded, load))
        }
        Policy::Scratch { writable, .. } => {
            let write = AccessFs::from_write(ABI::V3);
            let open = writable.iter().copied().chain([Path::new("/dev/null")]);
            Ruleset::default().handle_access(write)?.create()?.add_rules(path_beneath_rules(open, write))
        }
    }
}

/// Asks the kernel about a running, sealed process, and names what does not hold.
pub fn unconfined_part(process_id: u32) -> Option<&'static str> {
    let read = |file| std::fs::read_to_string(format!("/proc/{process_id}/{file}")).ok();
    let status = read("status")?;
    let has = |key, value| status.lines().any(|line| line.split_whitespace().eq([key, value]));
    let unlimited =
        |limits: String| limits.lines().any(|line| line.starts_with("Max address space") && line.contains("unlimited"));
    [
        (!has("Seccomp:", "2"), "it has no seccomp filter"),
        (!has("NoNewPrivs:", "1"), "it can gain privileges"),
        (read("environ").is_some_and(|environment| !environment.is_empty()), "its environment is not empty"),
        (read("limits").is_some_and(unlimited), "its memory is not limited"),
    ]
    .into_iter()
    .find_map(|(open, part)| open.then_some(part))
}

/// Kills every process that was started with this `HOME`, which must be a scratch folder of ours.
pub fn kill_by_home(home: &Path) {
    let mark = [b"HOME=", home.as_os_str().as_bytes()].concat();
    let is_marked = |id: &libc::pid_t| {
        let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|variable| variable == mark)
    };
    let mut killed = BTreeSet::new();
    // One may fork between the look and the kill.
    for _ in 0..16 {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let known = killed.len();
        for id in ids.filter(is_marked) {
            // SAFETY: a system call with no pointers.
            unsafe { libc::kill(id, libc::SIGKILL) };
            killed.insert(id);
        }
        if killed.len() == known {
            break;
        }
    }
}
