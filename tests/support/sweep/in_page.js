// The sweep's helpers inside the page. A popup is a menu or a dialog.

window.sweep = (() => {
  const DIALOG_OPENERS = "[data-open], [data-action=guide], [data-action=choose], #propose, .label-edit";
  // So many of a kind stand for all. One could be out of axe's reach, such as under another element.
  const EXAMPLES = 3;
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const pause = () => new Promise((resume) => setTimeout(resume, 20));
  const panelOf = (popup) => popup.querySelector(".menu-items") ?? popup;
  const isShown = (popup) => popup.matches("dialog") || popup.checkVisibility();
  const [openers, looksHere] = [new Map(), new Set()];
  let popups = [];

  /** Counts a kind of thing across the tab's pages, and says whether fewer than `most` came before it. */
  function isAmongFirst(most, kind) {
    const before = Number(sessionStorage.getItem(`sweep ${kind}`));
    sessionStorage.setItem(`sweep ${kind}`, before + 1);
    return before < most;
  }

  /** An element's markup, less its words and repeats. */
  function shapeOf(root) {
    const describe = (each) => [each.tagName, each.classList, each.getAttributeNames(), each.href?.baseVal].join(" ");
    return [...new Set([root, ...all("*", root)].map(describe))].sort().join();
  }

  function nameOf(popup) {
    const words = popup.querySelector("summary")?.ariaLabel ?? popup.ariaLabel ?? popup.textContent;
    return words.replace(/\s+/g, " ").trim().slice(0, 40);
  }

  async function settle() {
    do await pause();
    while (document.querySelector(".htmx-request, .htmx-settling"));
  }

  const examplesOf = (selector) => [...Map.groupBy(all(selector), shapeOf).values()].flatMap((alike) => alike.slice(0, EXAMPLES));

  function findOpeners() {
    for (const opener of examplesOf(DIALOG_OPENERS)) {
      opener.click();
      const dialog = document.querySelector("dialog[open]");
      if (dialog) openers.set(dialog, opener);
      dialog?.close();
    }
  }

  async function toggle(popup, open) {
    if (popup.open === open) return;
    if (popup.matches("dialog")) return open ? openers.get(popup).click() : popup.close();
    const toggled = new Promise((resume) => popup.addEventListener("toggle", resume, { once: true }));
    popup.open = open;
    await toggled;
  }

  function misfit(popup) {
    const panel = panelOf(popup);
    const box = panel.getBoundingClientRect();
    if (box.left < 0 || box.right > document.documentElement.clientWidth) return "runs off the screen";
    if (panel.scrollWidth > panel.clientWidth) return "scrolls sideways";
    if (document.documentElement.scrollWidth > innerWidth) return "is on a page that scrolls sideways";
    for (let holder = popup !== panel && popup.parentElement; holder; holder = holder.parentElement) {
      const room = holder.getBoundingClientRect();
      const sticksOut = box.bottom > room.bottom || box.left < room.left || box.right > room.right;
      if (sticksOut && getComputedStyle(holder).overflow !== "visible") return "is cut off by what holds it";
    }
    return null;
  }

  /** One element for each way in which text is drawn on its backgrounds, unless enough pages have had that way. */
  function newLooks(root) {
    const grounds = new Map();
    function groundOf(element) {
      if (element && !grounds.has(element)) {
        const { backgroundColor, backgroundImage, opacity } = getComputedStyle(element);
        const own = [backgroundColor, backgroundImage, opacity].join();
        grounds.set(element, groundOf(element.parentElement) + (own === "rgba(0, 0, 0, 0),none,1" ? "" : own));
      }
      return grounds.get(element) ?? "";
    }
    const isWord = (node) => node.nodeType === Node.TEXT_NODE && /\w\w/.test(node.data);
    const hasText = (each) => each.matches("input, select, textarea") || [...each.childNodes].some(isWord);
    return all("*", root).filter((each) => {
      if (!hasText(each) || !each.checkVisibility() || each.getBoundingClientRect().width <= 1) return false;
      const { color, fontSize, fontWeight } = getComputedStyle(each);
      const look = [each.type, color, fontSize, fontWeight, groundOf(each)].join();
      return !looksHere.has(look) && looksHere.add(look) && isAmongFirst(EXAMPLES, look);
    });
  }

  return {
    /** Opens the folds. Returns the numbers of the popups of a new shape, and the dialogs that nothing opens. */
    async prepare() {
      await settle();
      for (const fold of examplesOf("details:not(.menu)")) fold.open = true;
      await settle();
      // A part that polls would be replaced while axe reads it.
      document.addEventListener("htmx:beforeRequest", (event) => event.preventDefault());
      findOpeners();
      popups = [...all("details.menu"), ...openers.keys()];
      const fresh = [...popups.keys()].filter((at) => isShown(popups[at]) && isAmongFirst(1, shapeOf(popups[at])));
      const opened = new Set([...openers.keys()].map(shapeOf));
      return [fresh, all("dialog").filter((dialog) => !opened.has(shapeOf(dialog))).map(nameOf)];
    },

    /** Opens each popup in turn. */
    async misfits() {
      const found = document.documentElement.scrollWidth > innerWidth ? ["The page scrolls sideways."] : [];
      for (const popup of popups.filter(isShown)) {
        await toggle(popup, true);
        if (misfit(popup)) found.push(`“${nameOf(popup)}” ${misfit(popup)}.`);
        await toggle(popup, false);
      }
      return found;
    },

    /** Sets `shown` to one popup, left open, or with no number to the page, and `looks` to its new looks. */
    async show(number) {
      const popup = popups[number];
      for (const other of popups) await toggle(other, false);
      if (popup && !isShown(popup)) return null;
      if (popup) await toggle(popup, true);
      (popup ? panelOf(popup) : document.body).scrollIntoView({ block: popup ? "nearest" : "start" });
      this.shown = popup ?? document;
      this.looks = newLooks(popup ?? document.body);
      return { name: popup ? nameOf(popup) : "", looks: this.looks.length };
    },
  };
})();
