# Makes a manual page of a program's --help. There, a line that ends in a colon is a heading, a
# term is indented by two spaces, and its meaning by six.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

BEGIN {
    printf ".TH %s 1 %s \"Echo Warehouse %s\"\n.nh\n.ad l\n", toupper(name), date, version
    printf ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", name, summary
}

/^(Usage|   or): / { print escaped(substr($0, 8)) "\n.br"; next }
/^$/ { print described++ ? ".PP" : ".SH DESCRIPTION"; next }
/^      / { print escaped(substr($0, 7)); next }
/^  / { print ".TP\n\\fB" escaped(substr($0, 3)) "\\fR"; next }
/:$/ {
    heading = $0
    sub(/[,:].*/, "", heading)
    print ".SH " toupper(heading)
    if (index($0, ","))
        print escaped($0)
    next
}
{ print escaped($0) }

END {
    gsub(/ /, " (1),\n.BR ", others)
    printf ".SH SEE ALSO\n.BR %s (1)\n.PP\n", others
    print "The whole manual is in share/doc/echo\\-warehouse, under the prefix of the installation."
}
