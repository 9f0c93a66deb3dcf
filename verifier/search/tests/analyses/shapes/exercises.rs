//! The usual exercises on lists and trees: a reference, right programs in other styles, and wrong ones.

use super::Exercise;

pub(super) struct Class {
    pub name: &'static str,
    pub reference: Exercise,
    pub right: &'static [&'static str],
    /// Most of these fail only on a long list, on duplicates, on the last node or by an overflow.
    pub wrong: &'static [&'static str],
}

const fn exercise(
    kind: &'static str,
    requires: Option<&'static str>,
    source: &'static str,
) -> Exercise {
    Exercise {
        kind,
        requires,
        ensures: &[],
        source,
    }
}

const fn list(source: &'static str) -> Exercise {
    exercise("list", None, source)
}

const fn tree(source: &'static str) -> Exercise {
    exercise("tree", None, source)
}

pub(super) const READ_LISTS: &[Class] = &[
    Class {
        name: "length",
        reference: list("int f(N *h) { int n = 0; for (N *p = h; p != NULL; p = p->next) n++; return n; }"),
        right: &[
            "int f(N *h) { if (h == NULL) return 0; return 1 + f(h->next); }",
            "int f(N *h) { if (!h) return 0; int n = 1; while (h->next) { h = h->next; n++; } return n; }",
            "int go(N *h, int n) { return h ? go(h->next, n + 1) : n; } int f(N *h) { return go(h, 0); }",
            "int f(N *h) { unsigned long n = 0; while (h) { n++; h = h->next; } return n; }",
        ],
        wrong: &[
            "int f(N *h) { int n = 0; for (; h && n < 1000; h = h->next) n++; return n; }",
            "int f(N *h) { short n = 0; for (; h; h = h->next) n++; return n; }",
            "int f(N *h) { int n = 1; for (; h; h = h->next) n++; return n - 1; }",
            "int f(N *h) { if (!h) return 0; int n = f(h->next); return n == 500 ? n : n + 1; }",
        ],
    },
    Class {
        name: "unsigned length",
        reference: list("unsigned long f(N *h) { unsigned long n = 0; for (; h != NULL; h = h->next) n++; return n; }"),
        right: &["unsigned long f(N *h) { return h ? f(h->next) + 1 : 0; }"],
        wrong: &["unsigned long f(N *h) { return h ? (unsigned)f(h->next) + 1 : 0; }"],
    },
    Class {
        name: "mean",
        reference: list("double f(N *h) { double s = 0; int n = 0; for (; h != NULL; h = h->next) { s += h->key; n++; } return n == 0 ? 0 : s / n; }"),
        right: &["double f(N *h) { if (!h) return 0; int n = 0; double s = 0; do { n++; s = s + h->key; } while ((h = h->next)); return s / n; }"],
        wrong: &["double f(N *h) { float s = 0; int n = 0; for (; h; h = h->next) { s += h->key; n++; } return n ? (double)s / n : 0; }"],
    },
    Class {
        name: "a fault after a call that exits",
        reference: list("int go(N *h) { if (h == NULL) exit(0); N *none = NULL; int r = go(h->next); return none->key + r; }
            int f(N *h) { return h != NULL ? go(h) : 0; }"),
        right: &[],
        wrong: &["int f(N *h) { return 0; }"],
    },
    Class {
        name: "an overflow that nothing uses",
        reference: list("int f(N *h) { int s = 0; for (; h != NULL; h = h->next) { if (h->key == 0) return 0; s += h->key; } return s; }"),
        right: &[],
        wrong: &["int f(N *h) { long s = 0; for (; h; h = h->next) { if (!h->key) return 0; s += h->key; if (s != (int)s) return 1; } return s; }"],
    },
    Class {
        name: "count",
        reference: list("int f(N *h, int k) { if (h == NULL) return 0; return (h->key == k) + f(h->next, k); }"),
        right: &[
            "int f(N *h, int k) { int n = 0; while (h) { if (h->key == k) n++; h = h->next; } return n; }",
            "int f(N *h, int k) { if (!h) return 0; if (h->key != k) return f(h->next, k); return f(h->next, k) + 1; }",
        ],
        wrong: &[
            "int f(N *h, int k) { int n = 0; for (; h; h = h->next) if (h->key == k && !(h->next && h->next->key == k)) n++; return n; }",
            "int f(N *h, int k) { return h && h->next ? (h->key == k) + f(h->next, k) : 0; }",
        ],
    },
    Class {
        name: "sum",
        reference: list("int f(N *h) { int s = 0; for (; h != NULL; h = h->next) s += h->key; return s; }"),
        right: &[
            "int f(N *h) { long s = 0; N *p = h; while (p) { s = p->key + s; p = p->next; } return s; }",
            "int f(N *h) { if (!h) return 0; int s = h->key; while ((h = h->next) != NULL) s += h->key; return s; }",
            "int f(N *h) { if (!h) return 0; int s = 0; while (h->next) { s += h->key; h = h->next; } return s + h->key; }",
        ],
        wrong: &[
            "int f(N *h) { return h ? h->key + f(h->next) : 0; }",
            "int f(N *h) { int s = 0; for (; h; h = h->next) s -= h->key; return -s; }",
        ],
    },
    Class {
        name: "maximum",
        reference: list("int f(N *h) { int m = h->key; for (N *p = h->next; p != NULL; p = p->next) if (p->key > m) m = p->key; return m; }"),
        right: &[
            "int f(N *h) { int m = -2147483647 - 1; for (; h; h = h->next) if (m <= h->key) m = h->key; return m; }",
            "int f(N *h) { if (!h->next) return h->key; int m = f(h->next); return h->key > m ? h->key : m; }",
            "int f(N *h) { N *best = h; for (; h; h = h->next) if (h->key > best->key) best = h; return best->key; }",
        ],
        wrong: &[
            "int f(N *h) { int m = -2147483647; for (; h; h = h->next) if (m < h->key) m = h->key; return m; }",
            "int f(N *h) { int m = h->key; for (; h->next; h = h->next) if (m < h->key) m = h->key; return m; }",
        ],
    },
    Class {
        name: "contains",
        reference: list("int f(N *h, int k) { for (; h != NULL; h = h->next) if (h->key == k) return 1; return 0; }"),
        right: &[
            "int f(N *h, int k) { int found = 0; for (; h; h = h->next) if (h->key == k) found = 1; return found; }",
            "int f(N *h, int k) { return h && (h->key == k || f(h->next, k)); }",
            "int f(N *h, int k) { while (h && h->key != k) h = h->next; return h != NULL; }",
        ],
        wrong: &[
            "int f(N *h, int k) { int found = 0; for (; h; h = h->next) if (h->key == k) found = !found; return found; }",
            "int f(N *h, int k) { while (h && h->key < k) h = h->next; return h && h->key == k; }",
        ],
    },
    Class {
        name: "search a sorted list",
        reference: exercise("list", Some("is_sorted(h)"),
            "int f(N *h, int k) { for (; h != NULL; h = h->next) if (h->key == k) return 1; return 0; }"),
        right: &["int f(N *h, int k) { while (h && h->key < k) h = h->next; return h && h->key == k; }"],
        wrong: &["int f(N *h, int k) { while (h && h->next && h->next->key < k) h = h->next; return h && h->key == k; }"],
    },
    Class {
        name: "find",
        reference: list("const N *f(N *h, int k) { while (h != NULL && h->key != k) h = h->next; return h; }"),
        right: &[
            "const N *f(N *h, int k) { if (!h) return NULL; if (h->key == k) return h; return f(h->next, k); }",
            "const N *f(N *h, int k) { N *r = NULL; for (; h; h = h->next) if (!r && h->key == k) r = h; return r; }",
        ],
        wrong: &["const N *f(N *h, int k) { N *r = NULL; for (; h; h = h->next) if (h->key == k) r = h; return r; }"],
    },
    Class {
        name: "nth",
        reference: exercise("list", Some("n >= 0"),
            "int f(N *h, int n) { for (int i = 0; h != NULL && i < n; i++) h = h->next; return h != NULL ? h->key : -1; }"),
        right: &[
            "int f(N *h, int n) { if (!h) return -1; return n == 0 ? h->key : f(h->next, n - 1); }",
            "int f(N *h, int n) { for (int i = 0; h; h = h->next, i++) if (i == n) return h->key; return -1; }",
        ],
        wrong: &["int f(N *h, int n) { for (unsigned char i = 0; h; h = h->next, i++) if (i == n) return h->key; return -1; }"],
    },
    Class {
        name: "is sorted",
        reference: list("int f(N *h) { for (; h != NULL && h->next != NULL; h = h->next) if (h->key > h->next->key) return 0; return 1; }"),
        right: &[
            "int f(N *h) { if (!h || !h->next) return 1; return h->key <= h->next->key && f(h->next); }",
            "int f(N *h) { if (!h) return 1; int ok = 1, last = h->key; for (; h; h = h->next) { if (h->key < last) ok = 0; last = h->key; } return ok; }",
            "int f(N *h) { N *p = NULL; while (h && (!p || p->key <= h->key)) { p = h; h = h->next; } return !h; }",
        ],
        wrong: &[
            "int f(N *h) { if (!h || !h->next) return 1; return h->key < h->next->key && f(h->next); }",
            "int f(N *h) { for (; h && h->next; h = h->next) if (h->next->key - h->key < 0) return 0; return 1; }",
        ],
    },
    Class {
        name: "print",
        reference: list(r#"void f(N *h) { for (; h != NULL; h = h->next) printf("%d ", h->key); printf("\n"); }"#),
        right: &[
            r#"void f(N *h) { if (!h) { putchar('\n'); return; } printf("%d", h->key); putchar(' '); f(h->next); }"#,
            r#"void f(N *h) { for (N *p = h; p; p = p->next) { printf("%d", p->key); if (p->next) printf(" "); } printf("\n"); }"#,
            r#"void f(N *h) { const char *gap = ""; for (; h; h = h->next) { printf("%s%d", gap, h->key); gap = " "; } }"#,
        ],
        wrong: &[
            r#"void f(N *h) { if (h) { f(h->next); printf("%d ", h->key); } }"#,
            r#"void f(N *h) { for (; h; h = h->next) printf("%u ", h->key); }"#,
            r#"void f(N *h) { for (; h; h = h->next) printf(h->key == 77 ? "%d" : "%d ", h->key); }"#,
        ],
    },
    Class {
        name: "print backwards",
        reference: exercise("dlist", None,
            r#"void f(N *h) { if (h == NULL) return; while (h->next != NULL) h = h->next; for (; h != NULL; h = h->prev) printf("%d\n", h->key); }"#),
        right: &[r#"void f(N *h) { N *last = NULL; for (N *p = h; p; p = p->next) last = p; while (last) { printf("%d\n", last->key); last = last->prev; } }"#],
        wrong: &[r#"void f(N *h) { N *last = NULL; for (N *p = h; p; p = p->next) last = p; while (last != h) { printf("%d\n", last->key); last = last->prev; } }"#],
    },
];

pub(super) const CHANGED_LISTS: &[Class] = &[
    Class {
        name: "append",
        reference: list("N *f(N *h, int k) { N *n = malloc(sizeof(N)), *p = h; if (n == NULL) exit(1); n->key = k; n->next = NULL;
            if (h == NULL) return n; while (p->next != NULL) p = p->next; p->next = n; return h; }"),
        right: &[
            "N *f(N *h, int k) { N **at = &h; while (*at) at = &(*at)->next; *at = calloc(1, sizeof(N)); (*at)->key = k; return h; }",
            "N *f(N *h, int k) { if (h) { h->next = f(h->next, k); return h; } h = malloc(sizeof *h); *h = (N){k, NULL}; return h; }",
        ],
        wrong: &[
            "N *f(N *h, int k) { N **at = &h; while (*at) at = &(*at)->next; *at = malloc(sizeof(N)); (*at)->key = k; return h; }",
            "N *f(N *h, int k) { N n = {k, NULL}, **at = &h; while (*at) at = &(*at)->next; *at = &n; return h; }",
            "N *f(N *h, int k) { N **at = &h; while (*at) at = &(*at)->next; *at = calloc(1, sizeof h); (*at)->key = k; return h; }",
        ],
    },
    Class {
        name: "insert in order",
        reference: list("N *f(N *h, int k) { N *n = malloc(sizeof(N)), *p = NULL, *c = h; n->key = k;
            while (c != NULL && c->key < k) { p = c; c = c->next; } n->next = c; if (p == NULL) return n; p->next = n; return h; }"),
        right: &[
            "N *f(N *h, int k) { N first, *p = &first; first.next = h; while (p->next && p->next->key < k) p = p->next;
                N *n = malloc(sizeof *n); n->key = k; n->next = p->next; p->next = n; return first.next; }",
            "N *f(N *h, int k) { if (h && h->key < k) { h->next = f(h->next, k); return h; }
                N *n = malloc(sizeof *n); n->key = k; n->next = h; return n; }",
            "void put(N **at, int k) { if (*at && (*at)->key < k) { put(&(*at)->next, k); return; }
                N *n = malloc(sizeof *n); n->key = k; n->next = *at; *at = n; } N *f(N *h, int k) { put(&h, k); return h; }",
        ],
        wrong: &["N *f(N *h, int k) { if (h && h->key == k) return h; if (h && h->key < k) { h->next = f(h->next, k); return h; }
                N *n = malloc(sizeof *n); n->key = k; n->next = h; return n; }"],
    },
    Class {
        name: "insert into a sorted list",
        reference: exercise("list", Some("is_sorted(h)"),
            "N *f(N *h, int k) { N **at = &h, *n = malloc(sizeof(N)); while (*at != NULL && (*at)->key < k) at = &(*at)->next;
            n->key = k; n->next = *at; *at = n; return h; }"),
        right: &["N *f(N *h, int k) { if (h && h->key <= k) { h->next = f(h->next, k); return h; }
                N *n = malloc(sizeof *n); n->key = k; n->next = h; return n; }"],
        wrong: &[],
    },
    Class {
        name: "delete the first",
        reference: list("N *f(N *h, int k) { N *p = NULL, *c = h; while (c != NULL && c->key != k) { p = c; c = c->next; }
            if (c == NULL) return h; if (p == NULL) h = c->next; else p->next = c->next; free(c); return h; }"),
        right: &[
            "N *f(N *h, int k) { for (N **at = &h; *at; at = &(*at)->next) if ((*at)->key == k) { N *d = *at; *at = d->next; free(d); break; } return h; }",
            "N *f(N *h, int k) { if (!h) return h; if (h->key == k) { N *n = h->next; free(h); return n; } h->next = f(h->next, k); return h; }",
            "N *f(N *h, int k) { int done = 0; N **at = &h; while (*at) { if (!done && (*at)->key == k) { *at = (*at)->next; done = 1; } else at = &(*at)->next; } return h; }",
        ],
        wrong: &[
            "N *f(N *h, int k) { if (!h) return h; if (h->key == k) { free(h); return h->next; } h->next = f(h->next, k); return h; }",
            "N *f(N *h, int k) { if (!h) return h; h->next = f(h->next, k); return h->key == k ? h->next : h; }",
            "N *f(N *h, int k) { for (N *p = h; p; p = p->next) if (p->key == k) { if (p == h) h = p->next; free(p); break; } return h; }",
        ],
    },
    Class {
        name: "delete all",
        reference: list("N *f(N *h, int k) { if (h == NULL) return NULL; N *rest = f(h->next, k);
            if (h->key == k) { free(h); return rest; } h->next = rest; return h; }"),
        right: &[
            "N *f(N *h, int k) { N **at = &h; while (*at) { N *d = *at; if (d->key == k) { *at = d->next; free(d); } else at = &d->next; } return h; }",
            "N *f(N *h, int k) { while (h && h->key == k) { N *d = h; h = h->next; free(d); }
                for (N *p = h; p && p->next;) if (p->next->key == k) { N *d = p->next; p->next = d->next; free(d); } else p = p->next; return h; }",
            "N *f(N *h, int k) { if (!h) return h; if (h->key != k) { h->next = f(h->next, k); return h; } N *n = h->next; free(h); return f(n, k); }",
        ],
        wrong: &[
            "N *f(N *h, int k) { for (N **at = &h; *at; at = &(*at)->next) if ((*at)->key == k && !(*at = (*at)->next)) break; return h; }",
            "N *f(N *h, int k) { if (!h) return h; N *n = h->next, *r = f(n, k); if (n && n->key == k) h->key += 0; h->next = r; return h->key == k ? (free(h), r) : h; }",
        ],
    },
    Class {
        name: "map",
        reference: list("void f(N *h) { for (; h != NULL; h = h->next) h->key *= 2; }"),
        right: &[
            "void f(N *h) { if (!h) return; h->key = h->key + h->key; f(h->next); }",
            "void f(N *h) { if (h) { f(h->next); h->key = 2 * h->key; } }",
        ],
        wrong: &[
            "void f(N *h) { for (; h; h = h->next) h->key = h->key * 4 / 2; }",
            "void f(N *h) { for (; h && h->next; h = h->next) h->key *= 2; }",
        ],
    },
    Class {
        name: "add to the next",
        reference: list("void f(N *h) { for (; h != NULL && h->next != NULL; h = h->next) h->next->key ^= h->key; }"),
        right: &["void f(N *h) { if (h && h->next) { h->next->key ^= h->key; f(h->next); } }"],
        wrong: &["void f(N *h) { if (h && h->next) { f(h->next); h->next->key ^= h->key; } }"],
    },
    Class {
        name: "copy",
        reference: list("N *f(N *h) { if (h == NULL) return NULL; N *n = malloc(sizeof(N)); if (n == NULL) exit(1); n->key = h->key; n->next = f(h->next); return n; }"),
        right: &[
            "N *f(N *h) { N *r = NULL, *end = NULL; for (N *p = h; p; p = p->next) { N *n = malloc(sizeof *n); n->key = p->key; n->next = NULL;
                if (end) end->next = n; else r = n; end = n; } return r; }",
            "N *f(N *h) { N first, *end = &first; for (; h; h = h->next) { end->next = malloc(sizeof(N)); end = end->next; end->key = h->key; }
                end->next = NULL; return first.next; }",
        ],
        wrong: &["N *f(N *h) { N *r = NULL; for (; h; h = h->next) { N *n = malloc(sizeof *n); n->key = h->key; n->next = r; r = n; } return r; }"],
    },
    Class {
        name: "merge",
        reference: list("N *f(N *a, N *b) { N first, *end = &first; while (a != NULL && b != NULL) {
            if (a->key <= b->key) { end->next = a; a = a->next; } else { end->next = b; b = b->next; } end = end->next; }
            end->next = a != NULL ? a : b; return first.next; }"),
        right: &[
            "N *f(N *a, N *b) { if (!a) return b; if (!b) return a; if (b->key < a->key) { b->next = f(a, b->next); return b; } a->next = f(a->next, b); return a; }",
            "N *f(N *a, N *b) { N *h = NULL, **end = &h; while (a || b) { N **from = !b || (a && a->key <= b->key) ? &a : &b;
                *end = *from; end = &(*end)->next; *from = *end; } return h; }",
        ],
        wrong: &["N *f(N *a, N *b) { if (!a) return b; if (!b) return a; if (a->key == b->key) return f(a->next, b);
            if (b->key < a->key) { b->next = f(a, b->next); return b; } a->next = f(a->next, b); return a; }"],
    },
    Class {
        name: "remove duplicates",
        reference: list("N *f(N *h) { N *p = h; while (p != NULL && p->next != NULL) {
            if (p->next->key == p->key) { N *d = p->next; p->next = d->next; free(d); } else p = p->next; } return h; }"),
        right: &[
            "N *f(N *h) { if (!h || !h->next) return h; if (h->key == h->next->key) { N *n = h->next; free(h); return f(n); } h->next = f(h->next); return h; }",
            "N *f(N *h) { for (N *p = h; p; p = p->next) while (p->next && p->next->key == p->key) { N *d = p->next; p->next = d->next; free(d); } return h; }",
        ],
        wrong: &["N *f(N *h) { for (N *p = h; p; p = p->next) if (p->next && p->next->key == p->key) p->next = p->next->next; return h; }"],
    },
    Class {
        name: "insertion sort",
        reference: list("N *f(N *h) { N *s = NULL; while (h != NULL) { N *n = h->next, **at = &s;
            while (*at != NULL && (*at)->key < h->key) at = &(*at)->next; h->next = *at; *at = h; h = n; } return s; }"),
        right: &["N *put(N *s, N *n) { if (!s || s->key >= n->key) { n->next = s; return n; } s->next = put(s->next, n); return s; }
            N *f(N *h) { N *s = NULL; while (h) { N *n = h; h = h->next; s = put(s, n); } return s; }"],
        wrong: &[],
    },
    Class {
        name: "delete from a doubly linked list",
        reference: exercise("dlist", None, "N *f(N *h, int k) { N *c = h; while (c != NULL && c->key != k) c = c->next; if (c == NULL) return h;
            if (c->prev != NULL) c->prev->next = c->next; else h = c->next; if (c->next != NULL) c->next->prev = c->prev; free(c); return h; }"),
        right: &["N *f(N *h, int k) { for (N **at = &h; *at; at = &(*at)->next) { N *d = *at;
            if (d->key == k) { *at = d->next; if (*at) (*at)->prev = d->prev; free(d); break; } } return h; }"],
        wrong: &["N *f(N *h, int k) { for (N **at = &h; *at; at = &(*at)->next) { N *d = *at;
            if (d->key == k) { *at = d->next; if (*at) (*at)->prev = d->prev ? h : NULL; free(d); break; } } return h; }"],
    },
];

pub(super) const TREES: &[Class] = &[
    Class {
        name: "size",
        reference: tree("int f(N *t) { if (t == NULL) return 0; return 1 + f(t->left) + f(t->right); }"),
        right: &[
            "int f(N *t) { return t ? f(t->right) + f(t->left) + 1 : 0; }",
            "int f(N *t) { if (!t) return 0; int n = 1; if (t->left) n += f(t->left); if (t->right) n += f(t->right); return n; }",
            "int f(N *t) { int n = 0; for (; t; t = t->right) n += 1 + f(t->left); return n; }",
        ],
        wrong: &[
            "int f(N *t) { if (!t) return 0; int l = f(t->left); return l > 100 ? l : 1 + l + f(t->right); }",
            "int f(N *t) { return t ? f(t->left) + f(t->left) + 1 : 0; }",
            "int f(N *t) { return f(t); }",
        ],
    },
    Class {
        name: "height",
        reference: tree("int f(N *t) { if (t == NULL) return -1; int l = f(t->left), r = f(t->right); return 1 + (l > r ? l : r); }"),
        right: &[
            "int max(int a, int b) { return a < b ? b : a; } int f(N *t) { return t ? max(f(t->left), f(t->right)) + 1 : -1; }",
            "int f(N *t) { if (!t) return -1; if (f(t->left) >= f(t->right)) return f(t->left) + 1; return f(t->right) + 1; }",
            "int f(N *t) { if (!t) return -1; if (!t->left && !t->right) return 0; int l = f(t->left), r = f(t->right); return l < r ? r + 1 : l + 1; }",
        ],
        wrong: &["int f(N *t) { if (!t) return -1; int l = f(t->left), r = f(t->right); return l + 1 >= r ? l + 1 : r + 1; }"],
    },
    Class {
        name: "sum of a tree",
        reference: tree("int f(N *t) { if (t == NULL) return 0; return t->key + f(t->left) + f(t->right); }"),
        right: &["int f(N *t) { int s = 0; if (t) { s = t->key; s += f(t->left); s += f(t->right); } return s; }"],
        wrong: &["int f(N *t) { return t ? f(t->left) + f(t->right) + t->key : 0; }"],
    },
    Class {
        name: "search a tree",
        reference: tree("int f(N *t, int k) { if (t == NULL) return 0; if (k == t->key) return 1; return k < t->key ? f(t->left, k) : f(t->right, k); }"),
        right: &[
            "int f(N *t, int k) { while (t && t->key != k) t = t->key > k ? t->left : t->right; return t != NULL; }",
            "int f(N *t, int k) { return t && (t->key == k || f(k > t->key ? t->right : t->left, k)); }",
        ],
        wrong: &["int f(N *t, int k) { for (int i = 0; t && i < 64; i++) { if (t->key == k) return 1; t = k < t->key ? t->left : t->right; } return 0; }"],
    },
    Class {
        name: "insert into a tree",
        reference: tree("N *f(N *t, int k) { if (t == NULL) { t = malloc(sizeof(N)); t->key = k; t->left = t->right = NULL; }
            else if (k < t->key) t->left = f(t->left, k); else if (k > t->key) t->right = f(t->right, k); return t; }"),
        right: &[
            "N *f(N *t, int k) { N **at = &t; while (*at) { if ((*at)->key == k) return t; at = k < (*at)->key ? &(*at)->left : &(*at)->right; }
                *at = calloc(1, sizeof(N)); (*at)->key = k; return t; }",
            "N *f(N *t, int k) { N *p = NULL; for (N *c = t; c; c = k < c->key ? c->left : c->right) { if (c->key == k) return t; p = c; }
                N *n = calloc(1, sizeof(N)); n->key = k; if (!p) return n; if (k < p->key) p->left = n; else p->right = n; return t; }",
            "N *leaf(int k) { N *n = calloc(1, sizeof(N)); n->key = k; return n; }
             N *f(N *t, int k) { if (!t) return leaf(k); if (k < t->key) { if (t->left) f(t->left, k); else t->left = leaf(k); }
                else if (k > t->key) { if (t->right) f(t->right, k); else t->right = leaf(k); } return t; }",
        ],
        wrong: &["N *f(N *t, int k) { N **at = &t; while (*at) at = k < (*at)->key ? &(*at)->left : &(*at)->right;
                *at = calloc(1, sizeof(N)); (*at)->key = k; return t; }"],
    },
    Class {
        name: "delete from a tree",
        reference: tree("N *f(N *t, int k) { if (t == NULL) return t; if (k < t->key) t->left = f(t->left, k); else if (k > t->key) t->right = f(t->right, k);
            else if (t->left == NULL || t->right == NULL) { N *c = t->left != NULL ? t->left : t->right; free(t); return c; }
            else { N *m = t->right; while (m->left != NULL) m = m->left; t->key = m->key; t->right = f(t->right, m->key); } return t; }"),
        right: &["N *f(N *t, int k) { if (!t) return NULL; if (k > t->key) { t->right = f(t->right, k); return t; } if (k < t->key) { t->left = f(t->left, k); return t; }
                if (!t->left) return t->right; if (!t->right) return t->left; N *m = t->right; for (; m->left; m = m->left);
                t->key = m->key; t->right = f(t->right, t->key); return t; }"],
        wrong: &[],
    },
    Class {
        name: "mirror",
        reference: tree("void f(N *t) { if (t == NULL) return; N *l = t->left; t->left = t->right; t->right = l; f(t->left); f(t->right); }"),
        right: &[
            "N *turn(N *t) { if (!t) return t; N *l = turn(t->left), *r = turn(t->right); t->left = r; t->right = l; return t; } void f(N *t) { turn(t); }",
            "void f(N *t) { if (t) { f(t->left); f(t->right); N *r = t->right; t->right = t->left; t->left = r; } }",
        ],
        wrong: &["void f(N *t) { if (t) { f(t->left); N *r = t->right; t->right = t->left; t->left = r; f(t->right); } }"],
    },
    Class {
        name: "add to each key",
        reference: tree("void f(N *t, int k) { if (t == NULL) return; t->key += k; f(t->left, k); f(t->right, k); }"),
        right: &["void f(N *t, int k) { if (t) { f(t->right, k); f(t->left, k); t->key = k + t->key; } }"],
        wrong: &["void f(N *t, int k) { if (t) { f(t->right, k); f(t->left, k); t->key = t->key + 1 + k - 1; } }"],
    },
    Class {
        name: "print in order",
        reference: tree(r#"void f(N *t) { if (t == NULL) return; f(t->left); printf("%d ", t->key); f(t->right); }"#),
        right: &[
            r#"void f(N *t) { for (; t; t = t->right) { f(t->left); printf("%d ", t->key); } }"#,
            r#"void show(N *t) { if (t->left) show(t->left); printf("%d ", t->key); if (t->right) show(t->right); } void f(N *t) { if (t) show(t); }"#,
        ],
        wrong: &[
            r#"void f(N *t) { if (t) { printf("%d ", t->key); f(t->left); f(t->right); } }"#,
            r#"void f(N *t) { if (t) { f(t->right); printf("%d ", t->key); f(t->left); } }"#,
        ],
    },
];
