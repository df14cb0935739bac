// Keys that work wherever the focus is.

/**
 * Give each key of `actions` its function. Letters are lower case, after "Ctrl+" and "Shift+".
 *
 * Text fields and dialogs keep their keys. So does a tick box or a row of choices that was reached
 * with Tab, since Space and the arrows are the only way to work it. `isLeftToControl` can spare more.
 */
function listenForKeys(actions, isLeftToControl = () => false) {
  let tabbedHere = false;
  const nameOf = ({ key, ctrlKey, metaKey, altKey, shiftKey }) => {
    if ("[]".includes(key) && !metaKey) return key; // many keyboards need Alt to type a bracket
    const control = ctrlKey || metaKey ? `Ctrl+${shiftKey ? "Shift+" : ""}` : "";
    return (altKey ? "Alt+" : "") + control + (key.length === 1 ? key.toLowerCase() : key);
  };
  const actionOf = (event) => {
    const own = event.key === " " ? "checkbox" : event.key?.startsWith("Arrow") && "radio";
    const isKept = event.target.closest?.("dialog[open], [type=search]") || isLeftToControl(event);
    return !isKept && !(tabbedHere && event.target.type === own) && actions[nameOf(event)];
  };
  addEventListener("pointerdown", () => (tabbedHere = false), true);
  addEventListener("keydown", (event) => {
    tabbedHere ||= event.key === "Tab";
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action(event);
    // The focus keeps up with a choice that a key has moved.
    if (event.target.type === "radio") {
      document.querySelector(`[name=${event.target.name}]:checked`)?.focus({ preventScroll: true });
    }
  });
  // Firefox presses a button as Space comes up.
  addEventListener("keyup", (event) => actionOf(event) && event.preventDefault());
}
