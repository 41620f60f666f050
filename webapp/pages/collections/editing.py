"""Creating, editing, publishing, transferring and deleting a collection."""

from wtforms import BooleanField, Form, SelectField

from core_server.accounts.services import colleagues
from core_server.authority import Privilege
from core_server.collections import finding, services
from webapp.forms import form_page, key_in, records, showing_errors
from webapp.pages.collections.forms import CreatingForm, EditingForm
from webapp.pages.collections.frame import TRAIL, trail_to
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class TransferForm(Form):
    owner_id = SelectField("New owner", coerce=int)
    stay = BooleanField("Keep the present owner as a co-curator")


@routes.form("/collections/new", takes_files=True)
def create(visit: Visit) -> Reply:
    visit.actor.require(Privilege.CREATE_COLLECTION)
    form = CreatingForm(visit.submitted)
    if visit.submitted is not None and "edit" not in visit.form:
        with showing_errors(form):
            image = form.chosen_image(visit)
            with visit.writing() as session:
                # To be reviewed, it is made and taken back: the review shows what would be saved.
                trial = session.begin_nested()
                collection = services.create_collection(
                    session,
                    visit.actor,
                    form.details(),
                    co_curators=form.usernames(),
                    label_names=(form.labels.data or "").splitlines(),
                    image=image,
                    alt_text=form.alt_text.data or "",
                    key=key_in(form.key.data),
                )
                if "confirm" in visit.form:
                    return Redirect(collection.path, saying="The collection is created, as a draft.")
                review = visit.page("collections/review.html", form=form, collection=collection)
                trial.rollback()
            return review
    if form.kept_image.data:
        form.image.description = "The image that you chose is kept, unless you choose another."
    else:
        del form.no_image
    lead = "You will own it. Readers see nothing until it is published."
    return form_page(visit, form, "New collection", TRAIL, button="Create", lead=lead)


@routes.form("/collections/{collection_id:int}/edit", takes_files=True)
def edit(visit: Visit, collection_id: int) -> Reply:
    with visit.reading() as session:
        collection = finding.collection_to_change(session, visit.actor, collection_id, lock=False)
        names, trail = [each.username for each in collection.co_curators], trail_to(collection)
        shown = {"co_curators": "\n".join(names), "curators_shown": " ".join(names)}
        shown |= {name: getattr(collection, name) for name in (*services.DETAILS, "revision")}
        form = EditingForm(visit.submitted, data=shown, alt_text=getattr(collection.image, "alt_text", ""))
        has_image = collection.image is not None
    if visit.submitted is not None:
        with showing_errors(form):
            _save(visit, collection_id, form)
            return Redirect(trail[-1][1], saying="The collection is saved.")
    if not has_image:
        del form.no_image
    return form_page(visit, form, "Edit the collection", trail)


def _save(visit: Visit, collection_id: int, form: EditingForm) -> None:
    actor, alt_text = visit.actor, form.alt_text.data or ""
    with visit.writing() as session:
        collection = services.change_collection(session, actor, collection_id, form.details(), form.edited)
        if upload := visit.form.uploads.get("image"):
            services.set_image(session, actor, collection_id, upload.content, alt_text)
        elif form.no_image.data:
            services.remove_image(session, actor, collection_id)
        elif collection.image:
            services.set_image(session, actor, collection_id, collection.image.content, alt_text)
        shown, typed = (form.curators_shown.data or "").split(), form.usernames()
        staying = [str(it) for it in collection.co_curators if str(it) in typed or str(it) not in shown]
        joining = [each for each in typed if each not in shown]
        services.set_co_curators(session, actor, collection_id, staying + joining)


@routes.post("/collections/{collection_id:int}/publish")
def publish(visit: Visit, collection_id: int) -> Reply:
    with visit.writing() as session:
        path = services.publish(session, visit.actor, collection_id).path
    return Redirect(path, saying="The collection is published.")


@routes.post("/collections/{collection_id:int}/unpublish")
def unpublish(visit: Visit, collection_id: int) -> Reply:
    with visit.writing() as session:
        path = services.unpublish(session, visit.actor, collection_id).path
    return Redirect(path, saying="The collection is a draft again.")


@routes.form("/collections/{collection_id:int}/transfer")
def transfer(visit: Visit, collection_id: int) -> Reply:
    actor, form = visit.actor, TransferForm(visit.submitted)
    with visit.reading() as session:
        collection = finding.get_collection(session, actor, collection_id)
        may_give = actor.may(Privilege.GIVE_OWNERSHIP, collection)
        actor.require(Privilege.GIVE_OWNERSHIP if may_give else Privilege.TAKE_OWNERSHIP, over=collection)
        others = [each for each in colleagues(session, collection.agency_id) if each is not collection.owner]
        form.owner_id.choices = records(each for each in others if may_give or each.id == actor.user_id)
        trail, lead = trail_to(collection), f"It belongs to {collection.owner}, and stays in its agency."
    if visit.submitted is not None and form.validate():
        with showing_errors(form), visit.writing() as session:
            given = services.transfer_collection(
                session, actor, collection_id, form.owner_id.data, stay=form.stay.data
            )
            path = given.path if finding.may(actor, Privilege.VIEW_RECORDS, given) else "/collections"
            return Redirect(path, saying=f"The collection now belongs to {given.owner}.")
    return form_page(visit, form, "Transfer the collection", trail, button="Transfer", lead=lead)


@routes.post("/collections/{collection_id:int}/delete")
def delete(visit: Visit, collection_id: int) -> Reply:
    with visit.writing() as session:
        services.delete_collection(session, visit.actor, collection_id)
    return Redirect("/collections", saying="The collection is deleted. Its harvests stay.")
