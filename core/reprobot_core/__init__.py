"""Values and rules that the bot and the runner share. Nothing here touches a network, a process or a clock."""
