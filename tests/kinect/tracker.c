/* Takes the place of libk4abt 1.1. A depth image's first pixel picks a row of the file `script`, which is the result. */
#include <signal.h>
#include "stand_in.h"

enum { ROOM = 3, PEOPLE = 2 };

typedef struct { int32_t orientation, mode, gpu; const char *model; } Configuration;
typedef struct { uint32_t id; char skeleton[1024]; } Body; /* id 0 is nobody */
typedef struct { void *capture; uint64_t time; uint32_t count; Body bodies[PEOPLE]; } Frame;

static void *queue[ROOM];
static int queued, frames, rows;
static int64_t ready;
static Body script[4096][PEOPLE];

static void begin_next(void) { ready = microseconds() + (fault("slow") ? 150000 : 0); }

int k4abt_tracker_create(const int32_t *calibration, Configuration configuration, void **tracker) {
    if (fault("no_gpu")) return fputs("[error] libcudnn.so.8 is missing\n", stderr), FAILED;
    FILE *file = open_file("script", "rb");
    rows = fread(script, sizeof *script, 4096, file);
    fclose(file);
    record("create size=%dx%d orientation=%d mode=%d gpu=%d model=%s", calibration[116 / 4], calibration[120 / 4],
           configuration.orientation, configuration.mode, configuration.gpu, configuration.model);
    puts("The SDK writes to standard output."), fflush(stdout);
    *tracker = queue;
    return OK;
}

int k4abt_tracker_enqueue_capture(void *tracker, void *capture, int32_t milliseconds) {
    void *depth = k4a_capture_get_depth_image(capture);
    if (!depth) return FAILED;
    k4a_image_release(depth);
    if (queued == ROOM) return TIMEOUT;
    k4a_capture_reference(capture);
    if (!queued) begin_next();
    queue[queued++] = capture;
    return OK;
}

int k4abt_tracker_pop_result(void *tracker, Frame **result, int32_t milliseconds) {
    if (fault("crash")) raise(SIGSEGV);
    if (fault("hang")) record("hung"), sleep(60);
    if (fault("fail")) return FAILED;
    int64_t wait = ready - microseconds();
    if (!queued || (milliseconds >= 0 && wait > 1000 * milliseconds)) return TIMEOUT;
    if (wait > 0) usleep(wait);

    Frame *frame = *result = calloc(1, sizeof *frame);
    frames++;
    frame->capture = queue[0];
    memmove(queue, queue + 1, --queued * sizeof *queue);
    begin_next();
    void *depth = k4a_capture_get_depth_image(frame->capture);
    Body *row = script[*(uint16_t *)k4a_image_get_buffer(depth) % rows];
    frame->time = k4a_image_get_device_timestamp_usec(depth);
    k4a_image_release(depth);
    for (int person = 0; person < PEOPLE; person++)
        if (row[person].id) frame->bodies[frame->count++] = row[person];
    return OK;
}

void k4abt_tracker_shutdown(void *tracker) {}

void k4abt_tracker_destroy(void *tracker) {
    while (queued) k4a_capture_release(queue[--queued]);
    record("destroy frames=%d", frames);
}

uint32_t k4abt_frame_get_num_bodies(Frame *frame) { return frame->count; }
uint32_t k4abt_frame_get_body_id(Frame *frame, uint32_t index) { return frame->bodies[index].id; }
uint64_t k4abt_frame_get_device_timestamp_usec(Frame *frame) { return frame->time; }

int k4abt_frame_get_body_skeleton(Frame *frame, uint32_t index, void *skeleton) {
    memcpy(skeleton, frame->bodies[index].skeleton, sizeof frame->bodies[index].skeleton);
    return OK;
}

void k4abt_frame_release(Frame *frame) {
    k4a_capture_release(frame->capture);
    free(frame);
    frames--;
}
