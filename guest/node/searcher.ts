// One user's searcher. It answers sandyd's queries until the channel closes.
import { receive, send } from "./channel.js";
import { Answer, Query } from "./messages.js";
import { Search } from "./search.js";

const search = new Search("/node_modules/.sandy/search.db");
for (;;) send(Answer, search.answer(receive(Query)));
