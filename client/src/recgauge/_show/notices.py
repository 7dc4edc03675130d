"""Findings as they are shown: each once, however many systems share it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from recgauge._replies.checks import Finding
from recgauge._show.labels import few

_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z])")


@dataclass(frozen=True)
class Notice:
    """The findings that have one code and one severity."""

    severity: str
    code: str
    subjects: Sequence[str]
    """The systems, metrics or tables that it is about. An empty one stands for the whole call."""
    lines: Sequence[str]
    """What was found: one line or, if the subjects' figures differ, a line for each and then what they share."""
    gist: str
    """The first finding in a sentence, with the subjects that it holds for."""

    @property
    def about(self) -> str:
        """The subjects, for a heading."""
        return ", ".join(filter(None, self.subjects))

    @property
    def heading(self) -> str:
        return f"{self.code} ({self.about})" if self.about else self.code


def notices(findings: Sequence[Finding]) -> list[Notice]:
    """The findings grouped by code and severity, in the order of each group's first."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.code, finding.severity), []).append(finding)
    return [_notice(group) for group in groups.values()]


def _notice(findings: Sequence[Finding]) -> Notice:
    first = findings[0]
    subjects_of: dict[str, list[str]] = {}
    for finding in findings:
        subjects_of.setdefault(finding.message, []).append(finding.subject)
    sentences = {message: _BETWEEN_SENTENCES.split(message) for message in subjects_of}
    lines = [first.message]
    if len(sentences) > 1:
        ending = _shared_ending(list(sentences.values()))
        lines = [_of(subjects_of[message], own[: len(own) - len(ending)]) for message, own in sentences.items()]
        lines += [" ".join(ending)] if ending else []
    subjects = list(dict.fromkeys(finding.subject for finding in findings))
    gist = _of(subjects_of[first.message], sentences[first.message][:1], most=3)
    if others := [subject for subject in subjects if subject and subject not in subjects_of[first.message]]:
        gist += f" The same check fails for {few(others, 3)}."
    return Notice(first.severity, first.code, subjects, lines, gist)


def _shared_ending(messages: Sequence[Sequence[str]]) -> list[str]:
    """The last sentences that all the messages have, which are usually the advice. Each keeps its first."""
    ending: list[str] = []
    for sentences in zip(*(reversed(message[1:]) for message in messages), strict=False):
        if len(set(sentences)) > 1:
            break
        ending.insert(0, sentences[0])
    return ending


def _of(subjects: Sequence[str], sentences: Sequence[str], most: int = 50) -> str:
    """The sentences, after the subjects that they hold for unless they name those themselves."""
    text, named = " ".join(sentences), [subject for subject in subjects if subject]
    if all(_names(text, subject) for subject in named):
        return text
    return f"For {few(named, most)}: {text}"


def _names(text: str, subject: str) -> bool:
    """Whether a text quotes a subject, or opens with it. The "A" of "A few users" is not the group of that name."""
    return f'"{subject}"' in text or text.startswith((f"{subject} is ", f"For {subject}, ", f"The cap of {subject} "))
