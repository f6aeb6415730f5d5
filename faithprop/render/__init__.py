"""Reports as terminal text, HTML, JUnit XML and Markdown. Users' text stays text in each."""
