"""From a request and the facts to everything that the scripts and the runner need."""

import re
from dataclasses import dataclass, replace

from hpcbuild.config.profile import Profile
from hpcbuild.model.facts import SiteFacts
from hpcbuild.model.states import SetPackage
from hpcbuild.plan.compile_jobs import usable_nodes
from hpcbuild.plan.fingerprint import fingerprint
from hpcbuild.plan.job import job_of
from hpcbuild.recipes import RECIPES, recipe_name, unused_key_notes
from hpcbuild.recipes.recipe import Steps
from hpcbuild.runner.job import Job
from hpcbuild.runner.source_contents import CUDA
from hpcbuild.sources.spec import Source


@dataclass(frozen=True)
class Plan:
    profile: Profile
    source: Source
    site: SiteFacts
    patches: tuple[str, ...]
    recipe: str
    steps: Steps
    job: Job
    fingerprint: str
    packages: tuple[SetPackage, ...] = ()  # of a set

    @property
    def name(self) -> str:
        """Fit for a folder and for any scheduler's job name."""
        name = re.sub(r"[^a-z0-9.]+", "-", self.steps.name.lower())[:24].strip("-.")
        return name if name[:1].isalpha() else f"run-{name}".rstrip("-")

    @property
    def has_gpu_code(self) -> bool:
        """Whether the build will use CUDA, if there is any."""
        if self.recipe == "tensorflow" or "cuda" in self.job.required_roots:
            return "cuda" in self.job.required_roots
        return CUDA in self.source.contents and self.steps.package.gpu != "none"


def make_plan(profile: Profile, source: Source, site: SiteFacts, patches: tuple[str, ...] = ()) -> Plan:
    recipe = recipe_name(profile, source)
    steps = RECIPES[recipe].steps(profile, source, site)
    steps = replace(steps, notes=(*steps.notes, *unused_key_notes(profile, recipe)))
    job = job_of(profile, source, site, patches, recipe, steps)
    request = fingerprint(profile, source, site, patches, recipe)
    plan = Plan(profile, source, site, patches, recipe, steps, job._replace(request=request), request)
    return _on_usable_nodes(plan)


def _on_usable_nodes(plan: Plan) -> Plan:
    nodes, note = usable_nodes(plan.profile, plan.source, plan.steps, plan.job, plan.has_gpu_code)
    if not note:
        return plan
    profile = replace(plan.profile, resources=replace(plan.profile.resources, nodes=nodes))
    return replace(plan, profile=profile, steps=replace(plan.steps, notes=(*plan.steps.notes, note)))
