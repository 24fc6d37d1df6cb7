# Run after the person's own configuration. From version 4, fish sends OSC 133 marks itself.
if string match -qr '^[23]\.' -- $version
    function __roost_prompt --on-event fish_prompt
        printf '\e]133;A;redraw=0\a'
    end
    function __roost_before_command --on-event fish_preexec
        printf '\e]133;C\a'
    end
    function __roost_after_command --on-event fish_postexec
        printf '\e]133;D;%s\a' $status
    end
end
