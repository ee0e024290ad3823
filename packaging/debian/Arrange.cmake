# Run by CPack on the staged tree, for what a package has that `cmake --install` does not.

set(root ${CPACK_TEMPORARY_DIRECTORY})
file(MAKE_DIRECTORY ${root}/etc/sandy ${root}/lib)
file(COPY_FILE ${root}/usr/share/sandy/default-policy.txtpb ${root}/etc/sandy/policy.txtpb)
# Debian 12's tools for maintainers' scripts look for units here.
file(RENAME ${root}/usr/lib/systemd ${root}/lib/systemd)
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
# A microVM then boots the host's kernel, which gets security updates.
file(REMOVE_RECURSE ${root}/usr/share/sandy/kernel)
# sandyd refuses files that a group can change, whatever the umask of the build was.
execute_process(COMMAND chmod -R go-w,a+rX ${root} COMMAND_ERROR_IS_FATAL ANY)
