"""The addresses. Pages only show the desk; a form starts a job, and sends the browser on to a page."""

import io
from typing import Any

from flask import Flask, Response, abort, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import RequestEntityTooLarge

import nedelsky as nd
from nedelsky.app import forms
from nedelsky.app.actions import ACTIONS
from nedelsky.app.counts import counts
from nedelsky.app.desk import Desk
from nedelsky.app.downloads import DESCRIPTIONS, as_bytes, downloads
from nedelsky.app.exam import Exam
from nedelsky.app.guard import MOST_BYTES, REPORT_POLICY, Guard, with_headers
from nedelsky.app.key_table import TREATMENTS
from nedelsky.app.pages import PAGES
from nedelsky.app.wording import LABELS, in_plain_words
from nedelsky.errors import InputError
from nedelsky.text import counted, shortened

# Quick work is waited for, so that no page of progress flashes by.
PATIENCE_SECONDS = 1.0
MOST_ROWS = 200


def create_site(desk: Desk, guard: Guard) -> Flask:
    site = Flask(__name__)
    site.config.update(MAX_CONTENT_LENGTH=MOST_BYTES, MAX_FORM_MEMORY_SIZE=16 * 2**20)
    site.jinja_options = {"undefined": StrictUndefined}
    site.jinja_env.filters.update(counted=counted, shortened=shortened, as_text=forms.as_text, figure=_figure)
    site.jinja_env.globals.update(
        forms=forms,
        PAGES=PAGES,
        LABELS=LABELS,
        TREATMENTS=TREATMENTS,
        DESCRIPTIONS=DESCRIPTIONS,
        MOST_ROWS=MOST_ROWS,
        MOST_BYTES=MOST_BYTES,
    )
    site.before_request(guard.check)
    site.after_request(with_headers)
    views = _Views(desk)
    site.get("/")(views.home)
    site.get("/<name>")(views.page)
    site.get("/progress")(views.progress)
    site.get("/counts")(views.counts)
    site.get("/report.html")(views.report)
    site.get("/download/<name>")(views.download)
    site.post("/do/<name>")(views.act)
    site.post("/cancel")(views.cancel)
    site.errorhandler(RequestEntityTooLarge)(views.too_large)
    return site


def _figure(value: float | None, decimals: int = 2) -> str:
    return "" if value is None else f"{round(value, decimals):z,.10g}"


class _Views:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def home(self) -> ResponseReturnValue:
        exam = self._desk.exam
        return redirect("/start" if exam is None else "/reading" if exam.analysis is None else "/report")

    def page(self, name: str) -> ResponseReturnValue:
        if name != "start" and name not in PAGES:
            abort(404)
        desk = self._desk
        with desk.lock:
            exam, job = desk.exam, desk.job
            shared = {"page": name, "exam": exam, "revision": desk.revision, "problem": None}
            if job is not None:
                return render_template("working.html", job=job, **shared)
            if name != "start" and (exam is None or (exam.analysis is None and name != "reading")):
                return self.home()
            shared["problem"], desk.problem = desk.problem, None
        if name == "start" or exam is None:
            return render_template("start.html", **shared)
        if name == "downloads":
            shared["command"] = desk.spell(exam.files["responses"].name, exam.arguments | {"out": "results"})
        return render_template(f"{name}.html", **shared, **PAGES[name][1](exam))

    def act(self, name: str) -> ResponseReturnValue:
        if name not in ACTIONS:
            abort(404)
        desk, (action, result_page, form_page) = self._desk, ACTIONS[name]
        with desk.lock:
            if desk.job is not None:
                return self._refusal("Other work is under way, so that change was not made.", 409)
            try:
                job = desk.start(*action(desk))
            except InputError as error:
                desk.problem = in_plain_words(str(error))
                desk.tidy()
                return redirect(f"/{form_page}", 303)
        job.ended.wait(PATIENCE_SECONDS)
        return redirect(f"/{result_page}", 303)

    def progress(self) -> dict[str, Any]:
        """Answers as soon as the work ends, or else after a moment."""
        if (job := self._desk.job) is None or job.ended.wait(PATIENCE_SECONDS / 4):
            return {"done": True}
        return {"done": False, "stage": job.stage, "share": job.share}

    def cancel(self) -> ResponseReturnValue:
        self._desk.cancel()
        page = request.form.get("page", "")
        return redirect(f"/{page}" if page in PAGES else "/", 303)

    def counts(self) -> ResponseReturnValue:
        exam, analysis = self._marked()
        try:
            found = counts(analysis, nd.MarkScheme(**forms.marks(request.args)))
        except InputError as error:
            return render_template("counts.html", counts=None, refusal=exam.reword(str(error)))
        return render_template("counts.html", counts=found)

    def report(self) -> Response:
        page = self._marked()[1].report or abort(404)
        return Response(page.html, headers={"Content-Security-Policy": REPORT_POLICY})

    def download(self, name: str) -> ResponseReturnValue:
        exam, _ = self._marked()
        if name not in (files := downloads(exam)):
            abort(404)
        try:
            content = as_bytes(name, files[name], self._desk.folder)
        except InputError as error:
            self._desk.problem = exam.reword(str(error))
            return redirect("/downloads", 303)
        return send_file(io.BytesIO(content), as_attachment=True, download_name=name)

    def too_large(self, _: RequestEntityTooLarge) -> ResponseReturnValue:
        return self._refusal(
            f"Uploads are limited to {MOST_BYTES >> 20} MB. Analyse larger files from the command line.", 413
        )

    def _refusal(self, message: str, status: int) -> ResponseReturnValue:
        return render_template("refusal.html", page="", exam=self._desk.exam, problem=message), status

    def _marked(self) -> tuple[Exam, nd.Analysis]:
        if (exam := self._desk.exam) is None or exam.analysis is None:
            abort(404)
        return exam, exam.analysis
