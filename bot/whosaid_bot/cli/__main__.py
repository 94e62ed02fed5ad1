from whosaid_bot.cli import main

main(prog_name="whosaid")
