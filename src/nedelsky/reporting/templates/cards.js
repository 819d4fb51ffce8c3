
// A card's way back leads to the link that was followed to it. Its default is the item's row.
let followed = null;
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.matches('[href^="#item-"]')) followed = link;
  if (link?.matches(".back") && followed?.hash === `#${link.closest("article").id}`) {
    event.preventDefault();
    followed.focus({ preventScroll: true });
    followed.scrollIntoView({ block: "center" });
  }
});
