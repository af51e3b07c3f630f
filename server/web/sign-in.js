import { keepBearer } from "./api.js";
import { h } from "./dom.js";
import { field } from "./form.js";
import { changed, state } from "./state.js";
import { refresh } from "./sync.js";
import { button, onSubmit } from "./widgets.js";

/** @param {HTMLFormElement} form */
function signIn(form) {
  keepBearer(`${new FormData(form).get("bearer")}`.trim());
  state.trouble = "";
  changed();
  refresh();
}

export function signInView() {
  return h(
    "main.sign-in",
    {},
    h(
      "form.card.stack",
      // Not GET, so that nothing could ever put the bearer in the address.
      { method: "post", ...onSubmit(signIn) },
      h("img", { src: "/warehouse/logo.svg", alt: "" }),
      h("h1", {}, "Sign in to Echo Warehouse"),
      field("bearer", "Bearer", {
        hint: "ECHO_INTERNAL_BEARER for full access, or ECHO_READ_BEARER to look only.",
        error: state.trouble,
        attributes: {
          type: "password",
          autocomplete: "current-password",
          required: true,
          mounted: (/** @type {HTMLElement} */ input) => input.focus(),
        },
      }),
      button("Sign in", null, { look: "primary" }),
      h("p.hint", {}, "It is kept in this tab only, until you sign out or close it."),
    ),
  );
}
