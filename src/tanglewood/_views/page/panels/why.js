// The question of two items, its answer, and the chain between them.

let chosenLink = null; // the chain and its row, if the reader has chosen one

const chainList = new List(byId("chain"), 200, (row, isFinal) => {
  chosenLink = { chain: state.chain, row };
  select(state.chain.items[row + 1], { isMoving: !isFinal });
  showChain(state);
});

function showAnswer({ chain, cut, unknown }) {
  const answer =
    unknown === null ? answerOf(chain, cut) : { kind: "", lead: `No item has the id ${unknown}.` };
  byId("verdict").className = `verdict ${answer.kind}`;
  setText("verdict", answer.lead);
  setText("verdict-more", answer.more);
}

function motifFields({ items, links }) {
  const { motifs } = data;
  if (!motifs?.copies) return [];
  const counts = motifs.counts.map((ofLink, motif) => ({
    name: motif ? "And" : "Share",
    cell: (row) => counted(ofLink[links[row]], ...motifs.nouns[motif]),
  }));
  const others = (row) => {
    const ends = [ids[items[row]], ids[items[row + 1]]];
    return motifs.copies[links[row]].filter((id) => !ends.includes(id)).join(", ");
  };
  const noun = motifs.nouns.map(([one]) => one).join(" or ");
  return [...counts, { name: `One ${noun} also has`, cell: others }];
}

function showChain({ chain, cut }) {
  const { items, links, rows } = chain;
  const note = (row) => {
    const isWeakest = cut.isPlain && chain.isUneven && linkStep[links[row]] === chain.step;
    const words = [isWeakest && "weakest", chain.isCut(row, cut) && "cut"];
    return html("span", { class: "weak" }, words.filter(Boolean).join(", "));
  };
  const fields = [
    itemField("From", (row) => items[row]),
    itemField("To", (row) => items[row + 1]),
    linkLevelField((row) => links[row]),
    { name: "", isUnlabelled: true, cell: note },
    ...motifFields(chain),
  ];
  const inOrder = fields.map((field) => ({ ...field, key: null })); // a chain has only one order
  chainList.frame.hidden = !rows.length;
  chainList.show(inOrder, rows, chosenLink?.chain === chain ? chosenLink.row : chain.deciding(cut));
}

/** Say how long the chain is, how much of it the tree has drawn, and which link decides. */
function showChainFacts({ chain, cut }) {
  const nLinks = chain.rows.length;
  const nDrawn = nLinks && clusterPicture.nChainLinks;
  let bold = "";
  if (nDrawn === nLinks) bold = ", in bold in the tree";
  else if (nDrawn) bold = `, of which the tree shows ${grouped(nDrawn)} in bold`;
  setText(
    "meaning",
    nLinks && `The chain has ${counted(nLinks, "link")}${bold}.`,
    decidingSentence(chain, cut),
    data.levelMeaning,
    data.motifs?.remark,
  );
}

/** Wire the box and the button of one end of the chain: "first" or "second". */
function offerEnd(end) {
  const box = byId(end);
  const setEnd = (item, options) => {
    const ends = { first: state.chain.first, second: state.chain.second, [end]: item };
    ask(ends.first, ends.second, options);
  };
  const picker = new Picker(box, {
    find: findItems,
    choose: ({ item }) => setEnd(item),
    doubt: (isFinal) => {
      if (state.chain[end] >= 0) setEnd(-1, { isMoving: true });
      update({ unknown: (isFinal && box.value.trim()) || null }, { isMoving: !isFinal });
    },
  });
  on(`use-${end}`, "click", () => setEnd(state.selected));
  watch(["chain"], ({ chain }) => {
    const isBeingTyped = picker.isEdited && chain[end] < 0;
    if (!isBeingTyped) box.value = ids[chain[end]] ?? "";
  });
}

offerEnd("first");
offerEnd("second");
watch(["chain", "cut", "unknown"], showAnswer);
watch(["chain", "cut"], showChain);
watch(["chain", "cut", "selected"], showChainFacts, isTreeSlow); // which it waits for
