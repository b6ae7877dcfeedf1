"""The services that a pull request check talks to."""
