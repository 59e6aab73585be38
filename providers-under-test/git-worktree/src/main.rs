fn main() -> git_worktree::Result<()> {
    git_worktree::run(git_worktree::Settings::read(|name| std::env::var(name).ok())?)
}
