# Made by "penstock completion fish".
function __penstock_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found ($words[1] complete -- $words[2..] "$current" 2>/dev/null)
    if test "$found" = :files
        set -l lead (string match -r -- '^--[^=]*=|^' "$current")
        set -l path (string replace -r -- '^--[^=]*=' '' "$current")
        string join \n -- "$lead"(__fish_complete_path "$path")
    else
        string join \n -- $found
    end
end
complete -c penstock -f -a '(__penstock_complete)'
