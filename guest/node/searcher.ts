// One user's searcher. It answers sandyd's queries until the channel closes.
import { receive, send } from "./channel.js";
import { Search } from "./search.js";

const search = new Search("/node_modules/.sandy/search.db");
for (;;) send(search.answer(receive()));
