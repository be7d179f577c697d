"""The site: settings, the `seal` command, and the apps that every feature stands on."""
