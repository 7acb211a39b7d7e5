# Runs the functions that its arguments name. Where git is missing or fails, the tree is left without
# a repository, and only tests that need one are the worse for it.
objects=/snapshot/git

# Every file counts as large, so that they all go into one pack.
store_objects() {
	git init --quiet --template= &&
		git -c core.bigFileThreshold=1 -c core.compression=0 add --all --force &&
		git write-tree >/dev/null && mv .git/objects .git/index "$objects"
}

update_index() { git update-index --add --remove --replace -z --stdin; }

# commit_tree reads the paths that differ from the stored ones.
commit_tree() {
	printf '[user]\nname = Sandbox\nemail = sandbox@example.com\n' >"$HOME/.gitconfig" &&
		mkdir -p .git/objects/info .git/refs/heads .git/refs/tags .git/hooks .git/info &&
		echo "$objects/objects" >.git/objects/info/alternates &&
		echo 'ref: refs/heads/main' >.git/HEAD &&
		printf '[core]\nrepositoryformatversion = 0\nbare = false\n' >.git/config &&
		cp "$objects/index" .git/index &&
		update_index &&
		commit=$(GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z git commit-tree -m "The tree under test" "$(git write-tree)") &&
		echo "$commit" >.git/refs/heads/main
}

list_crlf() { git ls-files -z --eol -- ':(attr:eol=crlf)'; }

for step; do "$step" || { rm -rf .git; break; }; done
