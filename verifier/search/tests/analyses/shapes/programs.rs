//! Right programs on lists and trees, in the styles that students use.

use super::Exercise;

pub(super) const ALL: [Exercise; 14] = [
    REVERSE,
    REVERSE_RECURSIVELY,
    DELETE,
    INSERTION_SORT,
    SELECTION_SORT,
    INSERT,
    MERGE,
    COPY_AND_FREE,
    UNLINK,
    TURN,
    MARK,
    FREE_TREE,
    FLATTEN,
    REMOVE_LEAST,
];

/// What a header in `provided/` would offer to `requires`.
pub const IS_SORTED: &str = "struct node { int key; struct node *next; };
    static int is_sorted(const struct node *h) { for (; h && h->next; h = h->next) if (h->key > h->next->key) return 0; return 1; }";

pub(super) const REVERSE: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["reversed", "terminates"],
    source: "N *f(N *h) { N *p = NULL, *n; while (h != NULL) { n = h->next; h->next = p; p = h; h = n; } return p; }",
};

pub(super) const REVERSE_RECURSIVELY: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["reversed"],
    source: "N *f(N *h) { if (h == NULL || h->next == NULL) return h;
        N *r = f(h->next); h->next->next = h; h->next = NULL; return r; }",
};

pub(super) const DELETE: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["terminates"],
    source: "N *f(N *h, int k) { N first, *p = &first; first.next = h;
        while (p->next != NULL) { N *d = p->next; if (d->key == k) { p->next = d->next; free(d); } else p = p->next; }
        return first.next; }",
};

pub(super) const INSERTION_SORT: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["same_nodes", "sorted(key)", "terminates"],
    source: "N *f(N *h) { N *s = NULL; while (h != NULL) { N *n = h->next, **at = &s;
        while (*at != NULL && (*at)->key < h->key) at = &(*at)->next;
        h->next = *at; *at = h; h = n; } return s; }",
};

pub(super) const SELECTION_SORT: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["same_nodes", "sorted(key)", "terminates"],
    source: "N *f(N *h) { for (N *a = h; a != NULL; a = a->next) for (N *b = a->next; b != NULL; b = b->next)
        if (b->key < a->key) { int k = a->key; a->key = b->key; b->key = k; } return h; }",
};

pub(super) const INSERT: Exercise = Exercise {
    kind: "list",
    requires: Some("is_sorted(h)"),
    ensures: &["sorted(key)", "terminates"],
    source: "N *f(N *h, int k) { N *n = malloc(sizeof(N)), *p = NULL, *c = h; n->key = k;
        while (c != NULL && c->key < k) { p = c; c = c->next; }
        n->next = c; if (p == NULL) return n; p->next = n; return h; }",
};

pub(super) const MERGE: Exercise = Exercise {
    kind: "list",
    requires: Some("is_sorted(a) && is_sorted(b)"),
    ensures: &["same_nodes", "sorted(key)", "terminates"],
    source: "N *f(N *a, N *b) { N *h = NULL, **end = &h; while (a != NULL && b != NULL) {
        if (a->key <= b->key) { *end = a; a = a->next; } else { *end = b; b = b->next; } end = &(*end)->next; }
        *end = a != NULL ? a : b; return h; }",
};

pub(super) const COPY_AND_FREE: Exercise = Exercise {
    kind: "list",
    requires: None,
    ensures: &["terminates"],
    source: "N *cell(int k, N *rest) { N *c = malloc(sizeof(N)); c->key = k; c->next = rest; return c; }
        N *f(N *h) { N *r = NULL; while (h != NULL) { N *n = h->next; r = cell(h->key, r); free(h); h = n; } return r; }",
};

pub(super) const UNLINK: Exercise = Exercise {
    kind: "dlist",
    requires: None,
    ensures: &["terminates"],
    source: "N *f(N *h, int k) { N *c = h; while (c != NULL && c->key != k) c = c->next; if (c == NULL) return h;
        N *n = c->next, *p = c->prev; free(c); if (p == NULL) { if (n) n->prev = NULL; return n; }
        p->next = n; if (n != NULL) n->prev = p; return h; }",
};

pub(super) const TURN: Exercise = Exercise {
    kind: "dlist",
    requires: None,
    ensures: &["reversed", "terminates"],
    source: "N *f(N *h) { N *last = NULL;
        while (h != NULL) { N *n = h->next; h->next = h->prev; h->prev = n; last = h; h = n; } return last; }",
};

pub(super) const MARK: Exercise = Exercise {
    kind: "tree",
    requires: None,
    ensures: &["unchanged", "visits_all(key)"],
    source: "void f(N *t) { if (t == NULL) return; f(t->left); t->key = 1; f(t->right); }",
};

pub(super) const FREE_TREE: Exercise = Exercise {
    kind: "tree",
    requires: None,
    ensures: &["terminates"],
    source: "void f(N *t) { if (t == NULL) return; N *l = t->left, *r = t->right; free(t); f(l); f(r); }",
};

pub(super) const FLATTEN: Exercise = Exercise {
    kind: "tree",
    requires: None,
    ensures: &["same_nodes"],
    source: "N *f(N *t) { N **at = &t; while (*at != NULL) { N *c = *at, *l = c->left;
        if (l == NULL) at = &c->right; else { c->left = l->right; l->right = c; *at = l; } } return t; }",
};

pub(super) const REMOVE_LEAST: Exercise = Exercise {
    kind: "tree",
    requires: None,
    ensures: &["terminates"],
    source: "N *f(N *t) { N *p = NULL, *c = t; if (t == NULL) return t; while (c->left != NULL) { p = c; c = c->left; }
        if (p == NULL) t = c->right; else p->left = c->right; free(c); return t; }",
};
