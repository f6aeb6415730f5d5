from faithprop.cli import app

app(prog_name="faithprop")
