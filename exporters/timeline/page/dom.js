
// Text reaches the document only as text nodes. The page's policy forbids parsing it as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {() => void} action @param {...(Node | string)} children */
function button(action, ...children) {
  const made = element("button", "", ...children);
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  return made;
}

/** @param {Party["role"]} role */
function roleBadge(role) {
  return element("span", `role ${role}`, role);
}

/** @param {string} className @param {number} x @param {string} [text] */
function placed(className, x, text = "") {
  const made = element("span", className, text);
  made.style.left = `${x}px`;
  return made;
}
