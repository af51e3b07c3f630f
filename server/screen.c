#include "base/embedded.h"
#include "server/handlers.h"

static const char *content_type(const char *name)
{
    static const char *const TYPES[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        if (g_str_has_suffix(name, TYPES[i][0]))
            return TYPES[i][1];
    }
    return NULL;
}

bool show_screen(Call *call, GError **error)
{
    const char *name = call->path + strlen("/warehouse");
    name += *name == '/';
    for (const EmbeddedFile *file = web_files; file->name != NULL; file++) {
        if (g_str_equal(file->name, *name != '\0' ? name : "index.html") &&
            content_type(file->name)) {
            call_answer_text(call, 200, g_strdup(file->text));
            call->content_type = content_type(file->name);
            return true;
        }
    }
    return error_set(error, ERROR_NOT_FOUND, "the screen has no file %.200s", name);
}
